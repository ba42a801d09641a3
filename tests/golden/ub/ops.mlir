// FLAGS: --allow-unregistered-dialect
%0 = ub.poison : i32
%1 = ub.poison <#ub.poison> : vector<4xf32>
%2 = ub.poison {note = #ub.poison} : tensor<?xf32>
"test.region"() ({
  ub.unreachable
}) : () -> ()
