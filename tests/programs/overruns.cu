// Each line that ends in a comment makes a copy whose report must hold that text.
#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

char* device;
__constant__ char table[512];
float global[10];
namespace grid { std::vector<double> cells(3); }
struct Pair { int first, second; };
struct Image { float* pixels; };

void up(const void* from, size_t bytes) { cudaMemcpy(device, from, bytes, cudaMemcpyHostToDevice); }
void down(void* to, size_t bytes) {
  cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost);  // 12 bytes of the host variable `passed`
}
#define UP(from, bytes) cudaMemcpy(device, from, bytes, cudaMemcpyHostToDevice)
#define DOWN(to, bytes) cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost)
template <class T> T* make(int bytes) { return (T*)malloc(bytes); }
struct Base { virtual void take(char*) = 0; };
struct Uploader : Base {
  void take(char* from) { UP(from, 9); }  // `local`
};
void through(Base& base) {
  char local[8] = {};
  base.take(local);
}

void wrong(int n) {
  int before = 1, h[4] = {}, after = 2, *pointer = h, passed[3];
  static short kept[5];
  float a[n], b[n][2];
  if (DOWN(h, 17) != cudaErrorInvalidValue) abort();  // 17 bytes do not fit the destination
  UP(h + 3, 8);  // 8 bytes from byte 12 do not fit the source, which is the 16 bytes of the host
  DOWN(&after, 8);  // 4 bytes of the host variable `after`
  UP(&pointer, 16);  // pass `pointer` with no `&`
  UP(&n, 8);  // `n`
  { char h[2]; DOWN(h, 3); }  // 2 bytes of the host variable `h`
  DOWN(kept, 12);  // 10 bytes of the host variable `kept`
  UP(global, 44);  // 40 bytes of the host variable `global`
  DOWN(a, 100);  // 20 bytes of the host variable `a`
  DOWN(b, 100);  // 40 bytes of the host variable `b`
  down(passed, 16);
  if (before + after != 3) abort();

  float* m = (float*)malloc(n);
  UP(m, n * sizeof(float));  // 5 bytes that malloc gave for `m` on line 49
  m = (float*)realloc(m, 64);
  DOWN(m + 8, 64);  // 64 bytes that realloc gave for `m`
  Image image;
  image.pixels = (float*)calloc(n, 4);
  DOWN(image.pixels, 24);  // 20 bytes that calloc gave for `pixels`
  int *many = new int[n](), *one = new int(n);
  DOWN(many, 24);  // 20 bytes that new[] gave for `many`
  DOWN(one, 20);  // 4 bytes that new gave for `one`
  std::vector<float> v(n);
  DOWN(v.data(), 24);  // 20 bytes that `v` holds
  UP(&v, 100);  // pass `v.data()`
  UP(&grid::cells[1], 24);  // 24 bytes that `cells` holds
  auto owned = std::make_unique<char[]>(n);
  DOWN(owned.get(), 6);  // 5 bytes that `owned` holds
  std::array<int, 2> two;
  DOWN(two.data(), 12);  // `two`
  struct { int rows = 2; std::vector<char> cells{1, 2}; } matrix;
  UP(matrix.cells.data(), 3);  // 2 bytes that `matrix` holds
  int* made = make<int>(n);
  DOWN(made, 6);  // 5 bytes that malloc gave
  float* late = new float[n];
  UP(late, 21);  // for `late` on line 71
  Uploader uploader;
  through(uploader);

  cudaMemcpyAsync(h, device, 20, cudaMemcpyDefault);  // cudaMemcpyAsync overruns
  cudaMemcpy2D(h, 8, device, 8, 4, 3, cudaMemcpyDeviceToHost);  // 20 bytes do not fit
  cudaMemcpyToSymbol(table, h, 32);  // cudaMemcpyToSymbol overruns
  cudaMemcpyFromSymbol(h, table, 32);  // cudaMemcpyFromSymbol overruns
  cudaMemcpy(v.data(), h, 20, cudaMemcpyHostToHost);  // do not fit the source
}

void throws() {
  char small[4] = {};
  up(small, 4);
  throw std::runtime_error("left");
}
struct Big { char bytes[200]; };
void by_value(Big big) { up(&big, sizeof big); }
void attempt(void (*test)()) {
  try { test(); } catch (const std::exception&) {}
}
void every_start() {
  char large[256] = {};
  for (int i = 0; i < 256; i++) up(large + i, 256 - i);
}
void nested(int depth) {
  char mine[8] = {};
  if (depth) nested(depth - 1);
  if (depth % 100 == 0) up(mine, sizeof mine);
}

// Memory that is used again, for arrays of other sizes.
void right() {
  try { throws(); } catch (const std::exception&) { by_value({}); }
  attempt(throws), attempt(every_start);
  nested(400);
  for (int n = 1; n < 400; n *= 3) {
    { char varying[n]; down(varying, n); }
    by_value({});
    void (*release)(void*) = free;
    char* block = (char*)malloc(n);
    down(block, n), release(block);
    std::string text(n + 7, 'x');
    block = strdup(text.c_str());
    up(block, n + 8), free(block);
    std::exception* error = new std::runtime_error("freed by the library");
    delete error;
    block = strdup("longer than that was");
    up(block, 21), free(block);
    text += text;
    up(text.data(), text.size());
    std::vector<char> grown(n);
    grown.resize(n + 9), down(grown.data(), n + 9);
  }
  Pair pair = {};
  float rows[3][4] = {};
  up(&pair.first, sizeof pair), up(rows[0], sizeof rows), up(rows + 3, 0);
  cudaMemcpy2D(rows[0] + 2, 16, device, 8, 8, 3, cudaMemcpyDeviceToHost);
  std::thread([&] { char own[32]; down(own, 32), down(rows, sizeof rows); }).join();
}

int main(int argc, char**) {
  cudaMalloc(&device, 4096), cudaMemset(device, 7, 4096);
  right();
  if (cudaGetLastError()) abort();
  wrong(argc + 4);
  puts("finished");
}
