/* Applies the macro F to each number that is the prefix P and one or two more digits.  */
#ifndef REPEAT_H
#define REPEAT_H

#define TEN(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7) f(p##8) f(p##9)
#define HUNDRED(f, p)                                                \
    TEN(f, p##0) TEN(f, p##1) TEN(f, p##2) TEN(f, p##3) TEN(f, p##4) \
    TEN(f, p##5) TEN(f, p##6) TEN(f, p##7) TEN(f, p##8) TEN(f, p##9)

#endif
