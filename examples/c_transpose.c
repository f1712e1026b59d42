/* Tunes a C function's tile sizes. A CUDA kernel is wrapped in the same way: its apply function launches it with the
 * parameters' grid, block and stream. */
#include <stdio.h>

#include <reprotune/reprotune.h>

enum { side = 500 };

typedef struct {
  double in[side][side], out[side][side];
} Matrices;

static reprotune_status transpose(const reprotune_param* param, void* context) {
  Matrices* matrices = context;
  const int rows = (int)param->knobs[0], columns = (int)param->knobs[1];
  for (int top = 0; top < side; top += rows) {
    for (int left = 0; left < side; left += columns) {
      for (int i = top; i < top + rows && i < side; ++i) {
        for (int j = left; j < left + columns && j < side; ++j) matrices->out[j][i] = matrices->in[i][j];
      }
    }
  }
  return REPROTUNE_OK;
}

int main(void) {
  static Matrices matrices;
  for (int i = 0; i < side * side; ++i) matrices.in[i / side][i % side] = i;

  const int64_t tiles[] = {1, 8, 32, 128};
  const reprotune_kernel kernel = {
      .name = "transpose",
      .extent = {side, side},
      .blocks = &(reprotune_dim3){1, 1, 1},
      .block_count = 1,
      .knobs = (reprotune_knob[]){{"rows", tiles, 4}, {"columns", tiles, 4}},
      .knob_count = 2,
      .buffers =
          &(reprotune_buffer){
              .data = matrices.out, .count = side * side, .type = REPROTUNE_F64, .role = REPROTUNE_WRITES},
      .buffer_count = 1,
      .numerics = REPROTUNE_INVARIANT,
  };

  reprotune_tuner* tuner = NULL;
  const int failed = reprotune_create(&(reprotune_options){.backend = "host"}, &tuner) != REPROTUNE_OK ||
                     reprotune_launch(tuner, &kernel, transpose, &matrices) != REPROTUNE_OK;
  reprotune_destroy(tuner);
  if (failed) {
    fprintf(stderr, "%s\n", reprotune_last_error());
    return 2;
  }
  printf("in[3][7] = %g, out[7][3] = %g\n", matrices.in[3][7], matrices.out[7][3]);
  return matrices.out[7][3] == matrices.in[3][7] ? 0 : 1;
}
