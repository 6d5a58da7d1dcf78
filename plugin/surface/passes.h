#pragma once
typedef struct {
    int unused;
} mc_surface_passes;
