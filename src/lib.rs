//! The libgomp offload plugin for AMD GPUs.
