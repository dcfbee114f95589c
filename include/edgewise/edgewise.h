#pragma once

#include "edgewise/error.h"
#include "edgewise/graph.h"
#include "edgewise/groups.h"
#include "edgewise/hetero.h"
#include "edgewise/layers.h"
#include "edgewise/matmul.h"
#include "edgewise/messages.h"
#include "edgewise/rspmm.h"
#include "edgewise/scatter.h"
#include "edgewise/spgemm.h"
#include "edgewise/spmm.h"
#include "edgewise/statistics.h"
