"""The embedding's forward pass, from encoded rows to a network's inputs.

Each field fills a run of the inputs, and each input is then multiplied by its gate.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset


cdef enum:
    DIRECT  # a run of encoded columns, as they are
    LOOKUP  # a table's row, or a blend of two neighbours
    BAG  # the sum of a table's rows, weighted by a sparse row's entries
    SCATTER  # a bag whose table is the identity

cdef enum:
    BAND_ROWS = 16  # go through a field together, and stay in the cache for the next

FIELDS = {"direct": DIRECT, "lookup": LOOKUP, "bag": BAG, "scatter": SCATTER}

ctypedef const char* Address

cdef struct Field:
    int kind
    Py_ssize_t column  # of the encoded rows
    Py_ssize_t output  # its first input of the network
    Py_ssize_t width
    Py_ssize_t rows  # of its table. A lookup's first is for a position of -1.
    Py_ssize_t first_row  # the rows of all earlier tables
    Py_ssize_t table  # an offset in the parameters
    float stride  # rows for each unit of position

cdef struct Entries:
    # Sparse rows. Row i has those from spans[2 i] up to spans[2 i + 1].
    const int64_t* spans
    const int32_t* indices
    const float* values

cdef struct Embedding:
    const Field* first
    const Field* end
    Py_ssize_t width
    vec* parameters  # the gates, padded to whole vectors; then the tables, row by row
    Entries entries

cdef struct Blend:
    Py_ssize_t row
    real share  # of the row after it


cdef inline Blend locate(const Field* field, float position) noexcept nogil:
    """Any position, even NaN, gives a row of the table."""
    position = 1 + position * field.stride if position >= 0 else 0
    position = position if position < field.rows - 1 else <float>(field.rows - 1)
    cdef Py_ssize_t row = <Py_ssize_t>position
    return Blend(row, position - <float>row)


cdef inline real* table_row(
    const Embedding* embedding, const Field* field, Py_ssize_t row
) noexcept nogil:
    return <real*>embedding.parameters + field.table + row * field.width


cdef inline Span entries_of(const Embedding* embedding, Py_ssize_t row) noexcept nogil:
    cdef const int64_t* span = embedding.entries.spans + 2 * row
    return Span(span[0], span[1] - span[0])


cdef inline void put_lanes(real* out, vec value, Py_ssize_t room) noexcept nogil:
    """Lanes past a field's width land where later fields will write, or in the padding."""
    if room >= LANES:
        store_unaligned(out, value)
    else:
        store_first(out, value, <int>room)


cdef inline void embed_lookup(
    const Embedding* embedding, Field field, const Address* cells, Py_ssize_t rows, Matrix out
) noexcept nogil:
    cdef Py_ssize_t i, strip, first
    cdef const real* table
    cdef const real* row
    cdef Blend blend
    cdef vec low
    for strip in range(ceiling_ratio(field.width, LANES)):
        first, table = field.output + strip * LANES, table_row(embedding, &field, 0) + strip * LANES
        for i in range(rows):
            blend = locate(&field, (<float*>cells[i])[field.column])
            row = table + blend.row * field.width
            low = load_unaligned(row)
            low = multiply_add(splat(blend.share), load_unaligned(row + field.width) - low, low)
            put_lanes(<real*>at(out, i, 0) + first, low, out.row_step * LANES - first)


cdef void embed_entries(
    const Embedding* embedding, const Field* field, Span span, real* out, Py_ssize_t room
) noexcept nogil:
    cdef const int32_t* indices = embedding.entries.indices + span.first
    cdef const float* values = embedding.entries.values + span.first
    cdef const real* row
    cdef Py_ssize_t strip, first, i
    cdef vec total
    if field.kind == SCATTER:
        memset(out, 0, field.width * sizeof(real))
        for i in range(span.count):
            out[indices[i]] += values[i]
        return
    for strip in range(ceiling_ratio(field.width, LANES)):
        first, total = strip * LANES, splat(0)
        for i in range(span.count):
            row = table_row(embedding, field, indices[i])
            total = multiply_add(splat(values[i]), load_unaligned(row + first), total)
        put_lanes(out + first, total, room - first)


cdef inline void embed_band(
    const Embedding* embedding, const ArrayView* encoded, Selection rows, Matrix out
) noexcept nogil:
    cdef Address[BAND_ROWS] cells
    cdef const Field* field = embedding.first
    cdef Py_ssize_t i, j, strips = ceiling_ratio(embedding.width, LANES)
    for i in range(rows.count):
        cells[i] = row_at(encoded, rows, i)
    while field < embedding.end:
        if field.kind == LOOKUP:
            embed_lookup(embedding, field[0], cells, rows.count, out)
        elif field.kind == DIRECT:
            for i in range(rows.count):
                for j in range(field.width):
                    (<real*>at(out, i, 0))[field.output + j] = (<float*>cells[i])[field.column + j]
        else:
            for i in range(rows.count):
                embed_entries(
                    embedding, field, entries_of(embedding, row_number(rows, i)),
                    <real*>at(out, i, 0) + field.output, out.row_step * LANES - field.output,
                )
        field += 1
    cdef mask used = last_lanes_used(embedding.width)
    for i in range(rows.count):
        at(out, i, strips - 1)[0] = only(used, at(out, i, strips - 1)[0])
        for j in range(strips):
            at(out, i, j)[0] *= embedding.parameters[j]


cdef void embed(
    const Embedding* embedding, const ArrayView* encoded, Selection rows, Matrix out
) noexcept nogil:
    """`encoded` is float32 with contiguous rows, and `out` is (rows, embedding.width)."""
    cdef Py_ssize_t i, done = 0
    cdef Selection band = rows
    while done < rows.count:
        band.count = min(<Py_ssize_t>BAND_ROWS, rows.count - done)
        for i in range(done, done + band.count):
            prefetch_ahead(encoded, rows, i + BAND_ROWS - 2)
        embed_band(embedding, encoded, band, corner(out, done, 0))
        done, band.first = done + band.count, band.first + band.count
        if band.order:
            band.order += band.count
