// FLAGS:
// Several top-level ops are wrapped in a module, and keep their names and attributes.
module @first attributes {test.answer = 42 : i32} {
}
module @second {
}
