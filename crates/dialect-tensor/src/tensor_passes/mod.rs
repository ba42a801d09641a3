//! What lets copies and temporaries be removed around the dialect's ops, and the tensor ops that such passes build.

mod builder;
mod decompose;
mod reshapes;
mod slicing;
mod tiles;
