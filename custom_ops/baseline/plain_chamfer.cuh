// The usual chamfer kernels, for benchmarks/gpu_ops.py to time ours against. They are not part of
// the library. Each handles one direction, with a thread for each point of a and a row of blocks
// for each pair.

constexpr int kTile = 512;

extern "C" __global__ void nearest(const float3* a, const float3* b, int n, int m, float* distances,
                                   int* partners) {
  __shared__ float3 tile[kTile];
  const int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * n + i;
  const float3 own = a[blockIdx.y * n + min(i, n - 1)];
  float best = 3e38f;
  int partner = 0;
  for (int start = 0; start < m; start += kTile) {
    const int count = min(kTile, m - start);
    for (int j = threadIdx.x; j < count; j += blockDim.x) tile[j] = b[blockIdx.y * m + start + j];
    __syncthreads();
#pragma unroll 4
    for (int j = 0; j < count; ++j) {
      const float x = own.x - tile[j].x, y = own.y - tile[j].y, z = own.z - tile[j].z;
      const float squared = x * x + y * y + z * z;
      if (squared < best) best = squared, partner = start + j;
    }
    __syncthreads();
  }
  if (i < n) distances[row] = best, partners[row] = partner;
}

// Adds the gradient of the summed squared distances.
extern "C" __global__ void add_gradient(const float* a, const float* b, int n, int m,
                                        const int* partners, float* for_a, float* for_b) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int own = blockIdx.y * n + i, other = blockIdx.y * m + partners[own];
  for (int axis = 0; axis < 3; ++axis) {
    const float pull = 2 * (a[3 * own + axis] - b[3 * other + axis]);
    atomicAdd(&for_a[3 * own + axis], pull);
    atomicAdd(&for_b[3 * other + axis], -pull);
  }
}
