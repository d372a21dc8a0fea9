#pragma once

#define CUPRIC_API __attribute__((visibility("default")))
