/* trees.lua in C. */
#include <stdio.h>
#include <stdlib.h>

typedef struct Tree { struct Tree *l, *r; } Tree;

static Tree *make(int d) {
  Tree *t = malloc(sizeof *t);
  t->l = d ? make(d - 1) : 0;
  t->r = d ? make(d - 1) : 0;
  return t;
}

static long count(Tree *t) { return t->l ? 1 + count(t->l) + count(t->r) : 1; }

static void drop(Tree *t) {
  if (t->l) {
    drop(t->l);
    drop(t->r);
  }
  free(t);
}

int main(int argc, char **argv) {
  int n = atoi(argc > 1 ? argv[1] : "16");
  long s = 0;
  Tree *keep = make(n);
  for (int d = 4; d <= n; d += 4) {
    for (long i = 1L << (n - d + 4); i; i--) {
      Tree *t = make(d);
      s += count(t);
      drop(t);
    }
  }
  printf("%ld\n", s + count(keep));
}
