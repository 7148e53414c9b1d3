/* The machinery behind the checked macros. A name that ends in `_` is not for direct use. */
#ifndef LAKESIFT_MACROS_H
#define LAKESIFT_MACROS_H

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments here are types, names and list items */

/* What the compiler knows of a C type: the literals that it compares with, and what it holds. */
enum {
    LKS_TAKES_BOOL_ = 1 << 0,
    LKS_TAKES_INTEGER_ = 1 << 1,
    LKS_TAKES_REAL_ = 1 << 2,
    LKS_TAKES_DECIMAL_ = 1 << 3,
    LKS_TAKES_STRING_ = 1 << 4,
    LKS_TAKES_BYTES_ = 1 << 5,
    LKS_TAKES_DATE_ = 1 << 6,
    LKS_TAKES_TIME_ = 1 << 7,
    LKS_TAKES_TIMESTAMP_ = 1 << 8,
    LKS_TAKES_UUID_ = 1 << 9,
    LKS_TAKES_DURATION_ = 1 << 10,
    LKS_IS_SCALAR_ = (1 << 11) - 1,
    LKS_IS_NULLABLE_ = 1 << 11,
    LKS_IS_TEXT_ = 1 << 12,
    LKS_HOLDS_DECIMAL_ = 1 << 13,
    LKS_HOLDS_TIME_ = 1 << 14,
    LKS_HOLDS_TIMESTAMP_ = 1 << 15,
    LKS_HOLDS_DURATION_ = 1 << 16,
    LKS_HOLDS_ = 15 << 13,
    LKS_IS_TYPE_ = 1 << 17,
    LKS_ANYTHING_ = (1 << 18) - 1
};

/* Zero, or a compile error that quotes `complaint`. */
#define LKS_REQUIRE_(condition, complaint) \
    (0 * sizeof(struct { int complaint : (condition) ? 2 : -1; }))

#define LKS_UNWRAP_(...) __VA_ARGS__
#define LKS_CALL_(macro, ...) macro(__VA_ARGS__)

/* `yes` if `x` is in parentheses, and otherwise `no`. */
#define LKS_IF_ENCLOSED_(x, yes, no) LKS_THIRD_OF_(LKS_COMMA_ x, yes, no, unused)
#define LKS_COMMA_(...) ,
#define LKS_THIRD_OF_(...) LKS_THIRD_(__VA_ARGS__)
#define LKS_THIRD_(a, b, c, ...) c

/* A compile error of one line, where any other from within a macro has a page of notes. */
#define LKS_COMPLAIN_(words) LKS_PRAGMA_(GCC error #words)
#define LKS_PRAGMA_(words) _Pragma(#words)

/* f(x, item) for each of up to 16 items. */
#define LKS_EACH_(f, x, ...)                                                                      \
    LKS_17TH_(__VA_ARGS__, LKS_16_, LKS_15_, LKS_14_, LKS_13_, LKS_12_, LKS_11_, LKS_10_, LKS_9_, \
              LKS_8_, LKS_7_, LKS_6_, LKS_5_, LKS_4_, LKS_3_, LKS_2_, LKS_1_, unused)             \
    (f, x, __VA_ARGS__)
#define LKS_17TH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, chosen, ...) chosen
#define LKS_1_(f, x, item) f(x, item)
#define LKS_2_(f, x, item, ...) f(x, item) LKS_1_(f, x, __VA_ARGS__)
#define LKS_3_(f, x, item, ...) f(x, item) LKS_2_(f, x, __VA_ARGS__)
#define LKS_4_(f, x, item, ...) f(x, item) LKS_3_(f, x, __VA_ARGS__)
#define LKS_5_(f, x, item, ...) f(x, item) LKS_4_(f, x, __VA_ARGS__)
#define LKS_6_(f, x, item, ...) f(x, item) LKS_5_(f, x, __VA_ARGS__)
#define LKS_7_(f, x, item, ...) f(x, item) LKS_6_(f, x, __VA_ARGS__)
#define LKS_8_(f, x, item, ...) f(x, item) LKS_7_(f, x, __VA_ARGS__)
#define LKS_9_(f, x, item, ...) f(x, item) LKS_8_(f, x, __VA_ARGS__)
#define LKS_10_(f, x, item, ...) f(x, item) LKS_9_(f, x, __VA_ARGS__)
#define LKS_11_(f, x, item, ...) f(x, item) LKS_10_(f, x, __VA_ARGS__)
#define LKS_12_(f, x, item, ...) f(x, item) LKS_11_(f, x, __VA_ARGS__)
#define LKS_13_(f, x, item, ...) f(x, item) LKS_12_(f, x, __VA_ARGS__)
#define LKS_14_(f, x, item, ...) f(x, item) LKS_13_(f, x, __VA_ARGS__)
#define LKS_15_(f, x, item, ...) f(x, item) LKS_14_(f, x, __VA_ARGS__)
#define LKS_16_(f, x, item, ...) f(x, item) LKS_15_(f, x, __VA_ARGS__)

#ifdef __GNUC__
#define LKS_INLINE_ static inline __attribute__((unused))
#else
#define LKS_INLINE_ static inline
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
