/**
 * GLSL functions that mean what JavaScript's operators and `Math` mean.
 *
 * Every number is a float. A thread that meets an integer which float32 may have rounded gives
 * up, and the call is then made again in the `cpu` mode.
 */

export const GAVE_UP = 1 << 30; // A bit of `gnSteps`, so that it ends all loops too.

export const OPERATORS: Record<string, string> = {
  "/": "gnDivide",
  "%": "gnRemainder",
  "**": "gn_pow",
  "&": "gnAnd",
  "|": "gnOr",
  "^": "gnXor",
  "<<": "gnShiftLeft",
  ">>": "gnShiftRight",
  ">>>": "gnShiftUnsigned",
};

const READS = { "32": "float", Vec2: "vec2", Vec3: "vec3", Vec4: "vec4" };

const read = ([name, type]: string[]) => `
${type} gnRead${name}(sampler2D data, ivec2 size, ivec3 shape, int z, int y, int x) {
  int isOutside = int(any(greaterThanEqual(uvec3(x, y, z), uvec3(shape))));
  ${type} found = getMemoryOptimized${name}(data, size, shape, z, y, x);
  return intBitsToFloat(floatBitsToInt(found) | isOutside * 0x7fc00000); // NaN.
}`;

const FUNCTIONS = `
bool gnIsNaN(float x) { return (floatBitsToInt(x) & 0x7fffffff) > 0x7f800000; }
bool gnIsFinite(float x) { return (floatBitsToInt(x) & 0x7fffffff) < 0x7f800000; }
void gnGiveUp(bool does) { gnSteps |= int(does) * ${GAVE_UP}; }

// These are in every loop, so they do not branch.
float gnExact(float x) {
  gnGiveUp(uint((floatBitsToInt(x) & 0x7fffffff) - 0x4b800000) < 0x34000000u); // Finite, from 2^24.
  return x;
}
float gnThread(int x) { gnGiveUp(x > 16777216); return float(x); }
int gnIndex(float x) { return int(gnExact(x)) | (int(gnIsFinite(x)) - 1); }
int gnBits(float x) { return int(gnExact(x)) * int(gnIsFinite(x)); }

float gnAnd(float a, float b) { return float(gnBits(a) & gnBits(b)); }
float gnOr(float a, float b) { return float(gnBits(a) | gnBits(b)); }
float gnXor(float a, float b) { return float(gnBits(a) ^ gnBits(b)); }
float gnShiftLeft(float a, float b) { return float(int(uint(gnBits(a)) << (gnBits(b) & 31))); }
float gnShiftRight(float a, float b) { return float(gnBits(a) >> (gnBits(b) & 31)); }
float gnShiftUnsigned(float a, float b) { return float(uint(gnBits(a)) >> (gnBits(b) & 31)); }
float gn_imul(float a, float b) { return float(gnBits(a) * gnBits(b)); }

// A GPU only approximates. \`isExact\` says whether the nearest integer is the true result.
float gnSettled(float x, bool isExact) {
  if (!gnIsFinite(x)) return x;
  gnGiveUp(gnIsIntegerOnly && !isExact && abs(x - round(x)) < abs(x) * 1e-6);
  return isExact ? round(x) : x;
}

float gnDivide(float a, float b) {
  return a == 0.0 && b == 0.0 ? NaN : gnSettled(a / b, round(a / b) * b == a);
}

float gnRemainder(float a, float b) {
  if (!gnIsFinite(a) || gnIsNaN(b) || b == 0.0) return NaN;
  float size = abs(gnExact(a)), by = abs(b);
  if (size < by) return a;
  if (size == floor(size) && by == floor(by)) return sign(a) * float(int(size) % int(by));
  float rest = size - by * floor(gnExact(size / by));
  return sign(a) * (rest < 0.0 ? rest + by : rest >= by ? rest - by : rest);
}

float gnIntegerPower(float x, int count) {
  float power = 1.0;
  for (int n = count; n != 0; n >>= 1, x *= x) if ((n & 1) != 0) power *= x;
  return power;
}

float gn_sqrt(float x) {
  return x < 0.0 ? NaN : gnSettled(sqrt(x), gnIntegerPower(round(sqrt(x)), 2) == x);
}

float gn_pow(float x, float y) {
  if (y == 0.5) return gn_sqrt(x);
  if (gnIsNaN(y)) return y;
  if (y == floor(y) && abs(y) < 64.0) {
    float power = gnIntegerPower(y < 0.0 ? 1.0 / x : x, int(abs(y)));
    return gnIsIntegerOnly ? gnExact(power) : power;
  }
  gnGiveUp(gnIsIntegerOnly);
  if (gnIsNaN(x) || (x < 0.0 && y != floor(y))) return NaN;
  float size = x == 0.0 ? (y < 0.0 ? Infinity : 0.0) : pow(abs(x), y);
  return x < 0.0 && mod(y, 2.0) == 1.0 ? -size : size;
}

float gn_cbrt(float x) {
  if (x == 0.0 || !gnIsFinite(x)) return x;
  float root = sign(x) * pow(abs(x), 1.0 / 3.0);
  return gnSettled(root, gnIntegerPower(round(root), 3) == x);
}

float gn_log(float x) { return x < 0.0 ? NaN : !gnIsFinite(x) ? x : x == 0.0 ? -Infinity : log(x); }

float gnLogarithm(float x, float base) {
  float found = gn_log(x) / log(base);
  return gnSettled(found, gnIsFinite(found) && gnIntegerPower(base, int(abs(round(found)))) == x);
}

float gn_log2(float x) { return gnLogarithm(x, 2.0); }
float gn_log10(float x) { return gnLogarithm(x, 10.0); }

float gn_log1p(float x) {
  return abs(x) < 0.03 ? x * (1.0 - x * (0.5 - x * (1.0 / 3.0 - x * 0.25))) : gn_log(1.0 + x);
}

float gn_expm1(float x) {
  return abs(x) < 0.03 ? x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x / 24.0))) : exp(x) - 1.0;
}

float gn_tanh(float x) { return gnIsNaN(x) ? x : abs(x) > 10.0 ? sign(x) : tanh(x); }
float gn_max(float a, float b) { return gnIsNaN(a) || gnIsNaN(b) ? NaN : max(a, b); }
float gn_min(float a, float b) { return gnIsNaN(a) || gnIsNaN(b) ? NaN : min(a, b); }
float gn_round(float x) { return ceil(x) - 0.5 > x ? ceil(x) - 1.0 : ceil(x); }`;

/** The name of our function for one of `Math`, unless GLSL's own will do. */
export function forMath(name: string): string | undefined {
  return FUNCTIONS.includes(` gn_${name}(`) ? `gn_${name}` : undefined;
}

export function declarations(isIntegerOnly: boolean): string {
  return `int gnSteps = 0;
const bool gnIsIntegerOnly = ${isIntegerOnly};
const float Infinity = intBitsToFloat(0x7f800000), NaN = intBitsToFloat(0x7fc00000);
${FUNCTIONS}${Object.entries(READS).map(read).join("")}`;
}
