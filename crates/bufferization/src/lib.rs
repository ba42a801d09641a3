//! One-Shot Bufferize, buffer deallocation and memory planning in near-linear time.
