// FLAGS: --split-input-file --verify-diagnostics
// expected-error @+1 {{failed to satisfy constraint}}
%0 = "ub.poison"() <{value = 1}> : () -> i32
