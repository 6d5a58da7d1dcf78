/* A value is one version of a storage's contents: bytes, or an expression that will give them. Its elements
 * change only while a single storage holds it. */
#pragma once
#include "array/array.h"
#include "array/program.h"

typedef struct {
    mc_step_kind kind; /* MC_STEP_LOAD of `value`, MC_STEP_INDEX or MC_STEP_CONSTANT */
    mc_dtype dtype;    /* as it is read */
    mc_dtype as;       /* as it is used */
    mc_value *value;
    mc_element constant;
    int64_t offset, strides[MC_MAX_AXES]; /* along the axes of whatever uses it */
} mc_operand;

/* One result of an intrinsic, with the stored values that it reads. Their bytes may move, so the context gets
 * their addresses only when a program is made. */
typedef struct {
    mc_intrinsic_use use;
    uint64_t call; /* the same number in all results of one call, and in no other */
    int result, array_count;
    mc_value *values[MC_INTRINSIC_ARRAYS];
    int64_t byte_offsets[MC_INTRINSIC_ARRAYS];
    bool is_compact; /* its operands are indices, and its one array holds the elements in less memory */
} mc_lookup;

/* A `call` that no lookup has yet. */
uint64_t mc_new_call(void);

/* The operations that are not in the table. */
enum {
    MC_NO_OP = -1,     /* passes its one operand through */
    MC_LOOKUP_OP = -2, /* its `lookup` */
    MC_JOIN_OP = -3 /* operand 1 before the position `boundary`, else operand 2; operand 0 counts positions */
};

typedef struct {
    int op;
    mc_dtype result; /* of the operation, before the cast to the value's type */
    int arity;
    mc_shape shape; /* in the order of memory */
    mc_operand *operands;
    mc_lookup *lookup;
    int64_t boundary;
    int64_t recomputed; /* elements computed inside other expressions so far */
    /* Estimates of its graph, by graph_size.c: */
    int nodes;         /* expressions */
    int components;    /* pieces of one join, each of which may be picked on its own */
    int64_t retained;  /* stored elements that operands read */
    int64_t looked_up; /* stored elements that intrinsics hold */
    int64_t bytes_when_measured;
    bool has_lookups;
    bool is_formula;      /* an implicit field in space, which stays lazy at almost any length */
    bool is_long;         /* it has thousands of operations */
    bool extends_formula; /* it may be computed from a value that keeps a formula */
    /* Of a kept formula: how many stored values in a row it leads through, and what it has come to hold. */
    int stores;
    int64_t held_since_stored;
} mc_expression;

/* The values that an expression holds: its operands', which may be NULL, and then its lookup's. */
static inline int mc_held_count(const mc_expression *expression) {
    return expression->arity + (expression->lookup ? expression->lookup->array_count : 0);
}

static inline mc_value **mc_held(mc_expression *expression, int n) {
    return n < expression->arity ? &expression->operands[n].value
                                 : &expression->lookup->values[n - expression->arity];
}

struct mc_value {
    _Atomic int references;
    mc_device device;
    mc_dtype dtype;
    int64_t count;
    mc_buffer buffer;
    mc_expression *expression; /* NULL once there are bytes */
    mc_value *next;            /* in a list of values to free or to evaluate */
    bool pinned;               /* others know the address of its bytes, so a job needs a copy */
    bool lent;                 /* a job may be reading its bytes, so they must not become pinned */
    bool is_probe;             /* it stands for other elements while a function is traced */
    int reads;                 /* of a probe: how often its own elements were asked for */
    /* By loops.c, which changes them only while the value is an expression: */
    uint32_t signature; /* a hash of the operations since the values that were stored or read */
    uint8_t rounds;     /* how many values with that signature led to it, each read before the next */
    bool was_read;      /* a program has computed it for a reader */
};

/* Such a value counts as stored. What needs its plain bytes takes those of a copy. */
static inline bool mc_value_is_compact(const mc_value *value) {
    return value->expression && value->expression->lookup && value->expression->lookup->is_compact;
}

static inline void mc_value_note_read(mc_value *value) {
    if (value->is_probe) value->reads++;
}

/* Takes over `buffer`, also on failure, which gives NULL. */
mc_value *mc_value_of_buffer(mc_buffer *buffer, mc_dtype dtype);
/* Retains what it holds. NULL on failure. */
mc_value *mc_value_of_expression(const mc_expression *expression, mc_dtype dtype, mc_device device);
/* Replaces the expression by its result, and takes over `buffer`. */
void mc_value_store(mc_value *value, mc_buffer *buffer);
mc_value *mc_value_retain(mc_value *value);
/* Accepts NULL. */
void mc_value_release(mc_value *value);
