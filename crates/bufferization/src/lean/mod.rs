//! `--bufferization-pipeline`, and the passes with which it removes copies and temporaries.

mod pipeline;
