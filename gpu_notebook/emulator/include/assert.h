// No include guard: each inclusion follows the current state of NDEBUG.
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __gn_assert_fail(#__VA_ARGS__))
#endif
