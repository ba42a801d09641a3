// FLAGS:
// EXPECT: 2
// EXPECT: 1
func.func @main() {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %gate = async.runtime.create : !async.token
  %group = async.create_group %one : !async.group
  %token = async.execute [%gate] attributes {tag} {
    vector.print %one : index
    async.yield
  }
  %rank = async.add_to_group %token, %group : !async.token
  async.runtime.set_available %gate : !async.token
  vector.print %two : index
  async.await_all %group
  async.await %token : !async.token
  return
}
