// FLAGS:
// ERROR: undeclared SSA value
// The message points at the use.
%0 = builtin.unrealized_conversion_cast %missing : i32 to i64
