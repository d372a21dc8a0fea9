// Replaces the toolkit's, which is for the host.
