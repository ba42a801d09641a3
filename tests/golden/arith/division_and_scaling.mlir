// FLAGS:
func.func @ops(%i: i32, %small: vector<4xf4E2M1FN>, %scale: vector<4xf8E8M0FNU>) {
  %0 = arith.ceildivui %i, %i : i32
  %1 = arith.scaling_extf %small, %scale : vector<4xf4E2M1FN>, vector<4xf8E8M0FNU> to vector<4xf32>
  %2 = arith.scaling_extf %small, %scale fastmath<nnan> : vector<4xf4E2M1FN>, vector<4xf8E8M0FNU> to vector<4xf32>
  %3 = arith.scaling_truncf %1, %scale toward_zero fastmath<fast> : vector<4xf32>, vector<4xf8E8M0FNU> to vector<4xf4E2M1FN>
  %4 = arith.scaling_truncf %1, %scale : vector<4xf32>, vector<4xf8E8M0FNU> to vector<4xf4E2M1FN>
  return
}
