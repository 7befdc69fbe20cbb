/* query_shape.h: how the rows that a live query gives relate to those that it reads. */
#pragma once

#include "sql/tree.h"

typedef struct {
    bool combines;   /* a row is made from several of the input's, wherever those are */
    bool multiplies; /* one of the input's may give several, by an array or a UNION */
    bool joins_all;  /* or by a join that takes every match */
    bool reads_clock;
} QueryShape;

QueryShape query_shape(const SqlNode *query);
