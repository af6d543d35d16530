"""The nearest real pattern, by the Euclidean distance over the probe's known cells.

Half the squared distance is |x|²/2 + |p|²/2 - x·p, with both taken from the patterns' centre. The
product is taken in 16-bit integers, which gives a lower bound. Only a pattern whose bound does not
exceed the best distance so far is measured in float64, so the rounding changes no result. Under a
mask, |p|² is a second such product: of the mask and the pattern's squares.
"""

cimport cython
cimport numpy as cnp
from cython cimport floating
from libc.math cimport rint, sqrt
from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t


cdef enum:
    ROUNDED_LENGTH = 32000  # of every rounded vector, so that no product overflows
    TILE_PROBES = 6
    BAND = TILE_STRIPS * WORD_LANES  # patterns

cdef double SHRINK = 1 - 1e-8  # covers float64's own rounding in a bound

cdef struct Table:
    word_lanes* data  # (bands, depth, TILE_STRIPS)
    Py_ssize_t depth  # words in a pattern

cdef struct Rounded:
    # Rows whose lengths are kept apart from their directions.
    uint32_t* words  # (rows, depth)
    double* lengths

cdef struct Patterns:
    const void* exact
    bint is_single  # whether those are float32
    Py_ssize_t count
    Py_ssize_t cells
    const double* center
    Table directions  # no data where the patterns are too few to gain
    Table squares  # no data unless masks are expected
    double* lengths
    double* square_lengths
    double error  # the most by which rounding changes a cosine
    double* scratch  # a row
    uint32_t* words  # a rounded row

cdef struct ValueSearch:
    const Patterns* patterns
    const double* probes
    const uint8_t* known  # or NULL
    bint shares_mask
    Rounded directions
    Rounded masks


cdef Buffer allocate_table(Table* table, Py_ssize_t patterns, Py_ssize_t depth):
    cdef Py_ssize_t size = ceiling_ratio(patterns, BAND) * BAND * depth * sizeof(uint32_t)
    cdef Buffer memory = allocate_zeros(vectors_for(size))
    table[0] = Table(<word_lanes*>memory.data, depth)
    return memory


cdef inline const word_lanes* band_of(Table table, Py_ssize_t band) noexcept nogil:
    return table.data + band * table.depth * TILE_STRIPS


cdef void put_pattern(Table table, Py_ssize_t pattern, const uint32_t* words) noexcept nogil:
    cdef uint32_t* place = <uint32_t*>band_of(table, pattern // BAND) + pattern % BAND
    cdef Py_ssize_t i
    for i in range(table.depth):
        place[i * BAND] = words[i]


cdef double round_direction(double* row, Py_ssize_t cells, uint32_t* words) noexcept nogil:
    """Returns the row's length, and spoils the row."""
    cdef Py_ssize_t i
    cdef double largest = max(largest_size(row, cells), 1e-300)
    cdef int16_t* out = <int16_t*>words
    cdef double scale = 1 / largest  # or the squares might overflow
    for i in range(cells):
        row[i] *= scale
    cdef double length = sqrt(exact_dot(row, row, cells))
    scale = ROUNDED_LENGTH / length if length else 0
    forget(words)  # which are written as 16-bit integers, and read in pairs
    out[cells - 1 | 1] = 0
    for i in range(cells):
        out[i] = <int16_t>rint(row[i] * scale)
    forget(words)
    return length * largest


cdef void center_pattern(const Patterns* patterns, Py_ssize_t pattern) noexcept nogil:
    cdef Py_ssize_t i, first = pattern * patterns.cells
    for i in range(patterns.cells):
        patterns.scratch[i] = (
            (<float*>patterns.exact)[first + i] if patterns.is_single
            else (<double*>patterns.exact)[first + i]
        ) - patterns.center[i]


cdef int round_patterns(void* context, Runner* run) except -1 nogil:
    cdef Patterns* patterns = <Patterns*>context
    cdef Py_ssize_t pattern, i, cells = patterns.cells
    cdef double* row = patterns.scratch
    for pattern in range(patterns.count):
        center_pattern(patterns, pattern)
        patterns.lengths[pattern] = round_direction(row, cells, patterns.words)
        put_pattern(patterns.directions, pattern, patterns.words)
        if patterns.squares.data:
            center_pattern(patterns, pattern)
            for i in range(cells):
                row[i] *= row[i]
            patterns.square_lengths[pattern] = round_direction(row, cells, patterns.words)
            put_pattern(patterns.squares, pattern, patterns.words)
        poll(run, 64 * cells, 0)
    return 0


cdef inline void product_tile(
    const word_lanes* band, const uint32_t* left, Py_ssize_t depth, const int rows, word_lanes* out
) noexcept nogil:
    cdef word_lanes[TILE_PROBES * TILE_STRIPS] sums
    cdef word_lanes factor
    cdef Py_ssize_t i
    cdef int r, s
    for r in range(rows):
        for s in range(TILE_STRIPS):
            sums[r * TILE_STRIPS + s] = splat_word(0)
    for i in range(depth):
        for r in range(rows):
            factor = splat_word(left[r * depth + i])
            for s in range(TILE_STRIPS):
                sums[r * TILE_STRIPS + s] += word_products(factor, band[i * TILE_STRIPS + s])
    for r in range(rows):
        for s in range(TILE_STRIPS):
            out[r * TILE_STRIPS + s] = sums[r * TILE_STRIPS + s]


cdef void band_products(
    Table table, Py_ssize_t band, const uint32_t* left, Span rows, word_lanes* out
) noexcept nogil:
    """(rows, BAND), for up to TILE_PROBES rows."""
    cdef Py_ssize_t r, depth = table.depth
    left += rows.first * depth
    if rows.count == TILE_PROBES:
        product_tile(band_of(table, band), left, depth, TILE_PROBES, out)
    else:
        for r in range(rows.count):
            product_tile(band_of(table, band), left + r * depth, depth, 1, out + r * TILE_STRIPS)


cdef double squared_distance(
    const floating* pattern, const double* probe, const uint8_t* known, Py_ssize_t cells
) noexcept nogil:
    """Sums in the same order on every instruction set."""
    cdef double[256] gaps
    cdef double total = 0
    cdef Py_ssize_t i, count, first = 0
    while first < cells:
        count = min(cells - first, 256)
        for i in range(count):
            gaps[i] = pattern[first + i] - probe[first + i]
        for i in range(count if known else 0):
            gaps[i] *= known[first + i]
        total += exact_dot(<double*>gaps, <double*>gaps, count)
        first += count
    return total


cdef void measure_pattern(const Search* search, Py_ssize_t row, Py_ssize_t pattern) noexcept nogil:
    cdef const ValueSearch* values = <ValueSearch*>search.context
    cdef const void* exact = values.patterns.exact
    cdef Py_ssize_t cells = values.patterns.cells
    cdef const double* probe = values.probes + row * cells
    cdef const uint8_t* known = values.known
    cdef double distance
    if known and not values.shares_mask:
        known += row * cells
    if values.patterns.is_single:
        distance = squared_distance(<float*>exact + pattern * cells, probe, known, cells)
    else:
        distance = squared_distance(<double*>exact + pattern * cells, probe, known, cells)
    if distance < search.distances[row] or (
        distance == search.distances[row] and pattern < search.nearest[row]
    ):
        search.nearest[row], search.distances[row] = pattern, distance


cdef void screen_band(
    const Search* search, Py_ssize_t row, Py_ssize_t band, const int32_t* products,
    const int32_t* masked_squares
) noexcept nogil:
    cdef const ValueSearch* values = <ValueSearch*>search.context
    cdef const Patterns* patterns = values.patterns
    cdef Py_ssize_t i, likeliest = 0, first = band * BAND
    cdef const double* lengths = patterns.lengths + first
    cdef double unit = 1.0 / ROUNDED_LENGTH / ROUNDED_LENGTH, best = search.distances[row]
    cdef double error = patterns.error, mask_length, length = values.directions.lengths[row]
    cdef double[BAND] bounds
    cdef int is_close = 0
    if values.known:
        mask_length = values.masks.lengths[0 if values.shares_mask else row]
        for i in range(BAND):
            bounds[i] = (masked_squares[i] * unit - error) * (
                mask_length * patterns.square_lengths[first + i]
            )
    else:
        for i in range(BAND):
            bounds[i] = SHRINK * lengths[i] * lengths[i]
    for i in range(BAND):
        bounds[i] += length * (SHRINK * length - 2 * lengths[i] * (products[i] * unit + error))
        is_close |= bounds[i] <= best
    if not is_close:
        return
    cdef Py_ssize_t count = min(patterns.count - first, <Py_ssize_t>BAND)
    for i in range(count):
        if bounds[i] < bounds[likeliest]:
            likeliest = i
    measure_pattern(search, row, first + likeliest)
    for i in range(count):
        if bounds[i] <= search.distances[row] and i != likeliest:
            measure_pattern(search, row, first + i)


cdef void search_values(const Search* search, Span probes, Py_ssize_t band) noexcept nogil:
    cdef const ValueSearch* values = <ValueSearch*>search.context
    cdef const Patterns* patterns = values.patterns
    cdef word_lanes[TILE_PROBES * TILE_STRIPS] products, squares
    cdef Span rows = Span(probes.first, 0)
    cdef Py_ssize_t r, pattern, end = probes.first + probes.count
    if not patterns.directions.data:
        for r in range(probes.first, end):
            for pattern in range(patterns.count):
                measure_pattern(search, r, pattern)
        return
    if values.known and values.shares_mask:
        band_products(patterns.squares, band, values.masks.words, Span(0, 1), squares)
    while rows.first < end:
        rows.count = min(end - rows.first, <Py_ssize_t>TILE_PROBES)
        band_products(patterns.directions, band, values.directions.words, rows, products)
        if values.known and not values.shares_mask:
            band_products(patterns.squares, band, values.masks.words, rows, squares)
        for r in range(rows.count):
            screen_band(
                search, rows.first + r, band, <int32_t*>products + r * BAND,
                <int32_t*>squares + (0 if values.shares_mask else r * BAND),
            )
        rows.first += rows.count


cdef void round_probes(ValueSearch* values, Py_ssize_t rows, double* scratch) noexcept nogil:
    cdef const Patterns* patterns = values.patterns
    cdef Py_ssize_t row, i, cells = patterns.cells, depth = patterns.directions.depth
    cdef const uint8_t* known = values.known
    for row in range(rows):
        if known and (row == 0 or not values.shares_mask):
            known = values.known + row * cells
            for i in range(cells):
                scratch[i] = known[i]
            values.masks.lengths[row] = round_direction(
                scratch, cells, values.masks.words + row * depth
            )
        for i in range(cells):
            scratch[i] = values.probes[row * cells + i] - patterns.center[i]
        for i in range(cells if known else 0):
            scratch[i] *= known[i]
        values.directions.lengths[row] = round_direction(
            scratch, cells, values.directions.words + row * depth
        )


cdef inline Rounded take_rounded(vec** cursor, Py_ssize_t rows, Py_ssize_t depth) noexcept:
    cdef vec* words = take(cursor, vectors_for(rows * depth * sizeof(uint32_t)))
    return Rounded(<uint32_t*>words, <double*>take(cursor, vectors_for(rows * sizeof(double))))


cdef inline Py_ssize_t rounded_size(Py_ssize_t rows, Py_ssize_t depth) noexcept:
    return vectors_for(rows * depth * sizeof(uint32_t)) + vectors_for(rows * sizeof(double))


@cython.final
cdef class NearestValues:
    """The patterns are float32 or float64, and the rest float64. All must be finite."""

    cdef Patterns patterns
    cdef list owned
    cdef bint takes_masks

    def __cinit__(self, cnp.ndarray exact not None, cnp.ndarray center not None, bint takes_masks):
        cdef Patterns* patterns = &self.patterns
        patterns.count, patterns.cells = (<object>exact).shape
        cdef Py_ssize_t count = patterns.count, cells = patterns.cells, depth = (cells + 1) // 2
        if not (count and 0 < cells <= 1 << 24):
            raise ValueError(f"the kernels cannot hold {count} patterns of {cells} cells")
        patterns.is_single = cnp.PyArray_TYPE(exact) == cnp.NPY_FLOAT
        patterns.exact = matrix_data(
            exact, count, cells, cnp.NPY_FLOAT if patterns.is_single else cnp.NPY_DOUBLE
        )
        patterns.center = <double*>matrix_data(center, 1, cells, cnp.NPY_DOUBLE)
        self.owned, self.takes_masks = [exact, center], takes_masks
        if count <= BAND // 8:
            return
        cdef Py_ssize_t padded = ceiling_ratio(count, BAND) * BAND
        cdef Buffer memory = allocate_zeros(vectors_for((2 * padded + 2 * cells) * sizeof(double)))
        self.owned += memory, allocate_table(&patterns.directions, count, depth)
        if takes_masks:
            self.owned.append(allocate_table(&patterns.squares, count, depth))
        patterns.error = sqrt(<double>cells) / ROUNDED_LENGTH  # each direction moves by half this
        patterns.error += patterns.error * patterns.error
        patterns.lengths = <double*>memory.data
        patterns.square_lengths = patterns.lengths + padded
        patterns.scratch = patterns.square_lengths + padded
        patterns.words = <uint32_t*>(patterns.scratch + cells)
        run_task(round_patterns, patterns, 64.0 * count * cells, 1, None)

    def search(self, cnp.ndarray probes not None, cnp.ndarray known, int threads):
        """`known` is None, or has one row for all the probes, or one for each."""
        cdef Search search
        cdef ValueSearch values
        cdef Py_ssize_t rows = len(probes), cells = self.patterns.cells, depth = (cells + 1) // 2
        cdef Py_ssize_t masks = 0 if known is None else 1 if len(known) == 1 else rows
        if known is not None and not self.takes_masks:
            raise ValueError("this table takes no masks")
        values.patterns, values.shares_mask = &self.patterns, masks <= 1
        values.probes = <double*>matrix_data(probes, rows, cells, cnp.NPY_DOUBLE)
        values.known = <uint8_t*>matrix_data(known, masks, cells, cnp.NPY_BOOL)
        cdef Buffer memory = allocate(
            rounded_size(rows, depth) + rounded_size(masks, depth)
            + vectors_for(cells * sizeof(double))
        )
        cdef vec* cursor = memory.data
        values.directions = take_rounded(&cursor, rows, depth)
        values.masks = take_rounded(&cursor, masks, depth)
        if self.patterns.directions.data:
            round_probes(&values, rows, <double*>cursor)
        search.search_band, search.context, search.probes = search_values, &values, rows
        search.bands, search.work = ceiling_ratio(self.patterns.count, BAND), BAND * (cells + 8)
        return run_search(&search, threads)
