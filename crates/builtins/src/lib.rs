//! The built-in library, which is written in OpenCL C under `cl/`.
