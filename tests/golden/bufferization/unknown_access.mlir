// FLAGS:
// ERROR: bufferization.access
func.func private @f(tensor<4xf32> {bufferization.access = "sometimes"})
