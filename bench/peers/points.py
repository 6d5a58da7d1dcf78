"""The peer of workloads/points.lua."""

CELLS = 64  # along each axis: the least power of two that gives every cell of the cloud a place of its own


def count_with_warp(case):
    """Warp has one thread on a CPU. It keeps its grid's memory between builds."""
    import warp as wp

    @wp.kernel
    def count_neighbours(grid: wp.uint64, points: wp.array(dtype=wp.vec3), radius: float, counts: wp.array(dtype=int)):
        i = wp.hash_grid_point_id(grid, wp.tid())
        own = points[i]
        count = int(0)
        for j in wp.hash_grid_query(grid, own, radius):
            if wp.length_sq(points[j] - own) <= radius * radius:
                count += 1
        counts[i] = count

    points, radius = wp.array(case.load("points"), dtype=wp.vec3, device="cpu"), float(case.load("radius"))
    grid, counts = wp.HashGrid(CELLS, CELLS, CELLS, device="cpu"), wp.zeros(len(points), dtype=int, device="cpu")

    def build_and_count():
        grid.build(points, radius)
        wp.launch(count_neighbours, len(points), [grid.id, points, radius, counts], device="cpu")
        return counts

    return build_and_count, lambda result: f"{result.numpy().mean():.3f} neighbours each"


PEERS = {("cpu", "count"): {"warp": count_with_warp}}
