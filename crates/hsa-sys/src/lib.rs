//! Raw C types of the HSA runtime (ROCr).
