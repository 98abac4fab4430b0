; NVVM's intrinsics that LLVM lacks. Each gives a pair, which C++ would lay out in another way.

define { i32, i1 } @__numba.shfl.sync.i32(i32 %mask, i32 %mode, i32 %value, i32 %lane, i32 %clamp) {
entry:
  switch i32 %mode, label %by_index [ i32 1, label %up  i32 2, label %down  i32 3, label %by_xor ]
by_index:
  %a = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  br label %done
up:
  %b = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  br label %done
down:
  %c = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  br label %done
by_xor:
  %d = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %mask, i32 %value, i32 %lane, i32 %clamp)
  br label %done
done:
  %moved = phi i32 [ %a, %by_index ], [ %b, %up ], [ %c, %down ], [ %d, %by_xor ]
  %is_inside = call i1 @__numba_has_source_lane(i32 %mode, i32 %lane, i32 %clamp)
  %first = insertvalue { i32, i1 } zeroinitializer, i32 %moved, 0
  %pair = insertvalue { i32, i1 } %first, i1 %is_inside, 1
  ret { i32, i1 } %pair
}

; The modes are all, any, equal and ballot.
define { i32, i1 } @__numba.vote.sync(i32 %mask, i32 %mode, i1 %flag) {
entry:
  %is_ballot = icmp eq i32 %mode, 3
  %votes = call i32 @__numba_vote(i32 %mask, i32 %mode, i1 %flag)
  %ballot = select i1 %is_ballot, i32 %votes, i32 0
  %holds = icmp ne i32 %votes, 0
  %first = insertvalue { i32, i1 } zeroinitializer, i32 %ballot, 0
  %pair = insertvalue { i32, i1 } %first, i1 %holds, 1
  ret { i32, i1 } %pair
}

define { i32, i1 } @__numba.match.all.sync.i64(i32 %mask, i64 %value) {
entry:
  %lanes = call i32 @__numba_match_all(i32 %mask, i64 %value)
  %agree = icmp ne i32 %lanes, 0
  %first = insertvalue { i32, i1 } zeroinitializer, i32 %lanes, 0
  %pair = insertvalue { i32, i1 } %first, i1 %agree, 1
  ret { i32, i1 } %pair
}

define { i32, i1 } @__numba.match.all.sync.i32(i32 %mask, i32 %value) {
entry:
  %wide = zext i32 %value to i64
  %pair = call { i32, i1 } @__numba.match.all.sync.i64(i32 %mask, i64 %wide)
  ret { i32, i1 } %pair
}

define i32 @__numba.match.any.sync.i64(i32 %mask, i64 %value) {
entry:
  %lanes = call i32 @__numba_match_any(i32 %mask, i64 %value)
  ret i32 %lanes
}

declare i1 @__numba_has_source_lane(i32, i32, i32)
declare i32 @__numba_vote(i32, i32, i1)
declare i32 @__numba_match_all(i32, i64)
declare i32 @__numba_match_any(i32, i64)
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)
declare i32 @llvm.nvvm.shfl.sync.up.i32(i32, i32, i32, i32)
declare i32 @llvm.nvvm.shfl.sync.down.i32(i32, i32, i32, i32)
declare i32 @llvm.nvvm.shfl.sync.bfly.i32(i32, i32, i32, i32)
