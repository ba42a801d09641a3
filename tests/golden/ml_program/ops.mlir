// FLAGS:
ml_program.global private @table(dense<4> : tensor<4xi32>) : tensor<?xi32>
ml_program.global public @weights(#ml_program.extern : tensor<4xi32>) : tensor<4xi32> {note}
ml_program.global private mutable @state : tensor<?xi32>
ml_program.global nested mutable @step(0 : i64) : i64
ml_program.func private @declared(i32) -> i32
ml_program.func @advance(%x: tensor<?xi32> {my.note}) -> tensor<?xi32> attributes {note} {
  %0 = ml_program.global_load_const @table : tensor<?xi32>
  %1 = ml_program.global_load @state : tensor<?xi32>
  ml_program.global_store @state = %x : tensor<?xi32>
  ml_program.return %1 : tensor<?xi32>
}
ml_program.subgraph @graph(%x: i64) -> i64 {
  %1, %loaded = ml_program.global_load_graph @step ordering(%start, %stored -> !ml_program.token) : i64
  %start = ml_program.token
  %stored = ml_program.global_store_graph @step = %x ordering(() -> !ml_program.token) : i64
  ml_program.output %1 : i64
}
