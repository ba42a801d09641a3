// ERROR: not known before the task starts
func.func @f(%t: tensor<?xf32>) {
  %token, %value = async.execute -> !async.value<tensor<?xf32>> {
    async.yield %t : tensor<?xf32>
  }
  return
}
