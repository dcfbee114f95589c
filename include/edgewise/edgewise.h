#pragma once

#include "edgewise/error.h"
#include "edgewise/graph.h"
#include "edgewise/groups.h"
#include "edgewise/messages.h"
#include "edgewise/rspmm.h"
