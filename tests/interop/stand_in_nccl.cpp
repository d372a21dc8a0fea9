// NCCL over MPI, for the stand-in driver, whose cards' memory is the host's.
#include <mpi.h>
#include <nccl.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

struct ncclComm {
  MPI_Comm ranks;
};

namespace {

constexpr ncclUniqueId only_id{"stand-in"};
std::vector<MPI_Request> in_group;

MPI_Datatype datatype(ncclDataType_t type) {
  const std::map<ncclDataType_t, MPI_Datatype> types{{ncclUint8, MPI_UINT8_T},   {ncclInt32, MPI_INT32_T},
                                                     {ncclUint32, MPI_UINT32_T}, {ncclInt64, MPI_INT64_T},
                                                     {ncclUint64, MPI_UINT64_T}, {ncclFloat32, MPI_FLOAT},
                                                     {ncclFloat64, MPI_DOUBLE}};
  return types.at(type);
}

ncclResult_t result_of(int status) { return status == MPI_SUCCESS ? ncclSuccess : ncclInternalError; }

}  // namespace

const char* ncclGetErrorString(ncclResult_t) { return "the stand-in refuses"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId* id) { return *id = only_id, ncclSuccess; }

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int, ncclUniqueId id, int rank) {
  if (std::getenv("STAND_IN_NCCL_FAILS") || std::strcmp(id.internal, only_id.internal) != 0)
    return ncclSystemError;
  *comm = new ncclComm;
  return result_of(MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->ranks));
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return delete comm, ncclSuccess; }
ncclResult_t ncclCommAbort(ncclComm_t comm) { return ncclCommDestroy(comm); }
ncclResult_t ncclGroupStart() { return in_group.clear(), ncclSuccess; }
ncclResult_t ncclGroupEnd() {
  return result_of(MPI_Waitall(static_cast<int>(in_group.size()), in_group.data(), MPI_STATUSES_IGNORE));
}

ncclResult_t ncclSend(const void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t) {
  return result_of(MPI_Isend(data, static_cast<int>(count), datatype(type), peer, 0, comm->ranks,
                             &in_group.emplace_back()));
}

ncclResult_t ncclRecv(void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t) {
  return result_of(MPI_Irecv(data, static_cast<int>(count), datatype(type), peer, 0, comm->ranks,
                             &in_group.emplace_back()));
}

ncclResult_t ncclBroadcast(const void*, void* data, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t) {
  return result_of(MPI_Bcast(data, static_cast<int>(count), datatype(type), root, comm->ranks));
}

ncclResult_t ncclAllReduce(const void*, void* data, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t) {
  const std::map<ncclRedOp_t, MPI_Op> ops{
      {ncclSum, MPI_SUM}, {ncclProd, MPI_PROD}, {ncclMax, MPI_MAX}, {ncclMin, MPI_MIN}};
  return result_of(
      MPI_Allreduce(MPI_IN_PLACE, data, static_cast<int>(count), datatype(type), ops.at(op), comm->ranks));
}

ncclResult_t ncclAllGather(const void* own, void* all, size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t) {
  const std::vector<char> sent(static_cast<const char*>(own), static_cast<const char*>(own) + count);
  const int each = static_cast<int>(count);
  return result_of(MPI_Allgather(sent.data(), each, datatype(type), all, each, datatype(type), comm->ranks));
}
