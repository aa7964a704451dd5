#include "core/checks.h"
#include "data/table/column_names.h"
#include "data/table/table_parts.h"

/* Drops an order of day and month that fails on a date of the sample which the other reads. A stream's first rows then
 * have certain dates, and one bad date does not decide. */
static void weigh_date_orders(mgpt_table *self) {
    size_t read[MGI_DATE_ORDERS] = {0};
    for (mgi_date_order order = 0; order < MGI_DATE_ORDERS; order++) {
        mgi_date_style style = {0};
        for (size_t row = 0; row < self->sample->data_count; row++) {
            const char *cell = mgi_cell(self->sample->data[row], self->layout.label_parts[0]);
            read[order] += mgi_parse_date(cell, order, true, &style, &(double){0});
        }
    }
    for (int order = 0; order < MGI_DATE_ORDERS; order++) self->readings[order].possible = read[order] >= read[!order];
}

/* One month in thirteen looks like a fiscal year, so the labels are such years if most look so. Of a lone 2000/01, as
 * at the start of a live stream, only the column's name can tell. */
mgi_year_form mgi_find_year_form(const mgpt_table *self) {
    static const char *const year_words[] = {"year", "fy", "fiscal", "season", NULL};
    static const char *const month_words[] = {"month", NULL};
    if (self->layout.label_kind != MGI_DATE_LABEL || self->layout.label_part_count > 1) return MGI_CALENDAR_YEARS;
    size_t years = 0;
    double first = 0, time = 0;
    bool is_certain = false;
    for (size_t row = 0; row < self->sample->data_count; row++) {
        const char *cell = mgi_cell(self->sample->data[row], self->layout.label_parts[0]);
        if (!mgi_parse_fiscal_year(cell, &(mgi_date_style){0}, &time)) continue;
        if (years++ == 0) first = time;
        is_certain |= time != first || !mgi_parse_date(cell, MGI_DAY_FIRST, false, &(mgi_date_style){0}, &time);
    }
    const char *name = self->layout.label_name;
    if (2 * years <= self->sample->data_count || (!is_certain && mgi_has_word(name, month_words)))
        return MGI_CALENDAR_YEARS;
    return is_certain || mgi_has_word(name, year_words) ? MGI_FISCAL_YEARS : MGI_MONTHS_OR_FISCAL_YEARS;
}

static mgpt_status open_parts(mgpt_table *self, mgpt_table_source source) {
    mgpt_context *context = self->context;
    const mgpt_table_options *options = &self->options;
    mgi_table_layout *layout = &self->layout;
    MGPT_TRY(mgi_records_open(context, source, options->form, options->live, &self->records));
    MGPT_TRY(mgi_take_sample(context, self->records, self->name, options, &self->sample));
    MGPT_TRY(mgi_lay_out(context, self->sample, self->name, layout));
    self->cells = mgpt_allocate(context, layout->width, sizeof *self->cells);
    self->values = mgpt_allocate(context, layout->width, sizeof *self->values);
    self->tallies = mgpt_allocate(context, layout->width, sizeof *self->tallies);
    if (!self->cells || !self->values || !self->tallies) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < layout->width; i++) {
        self->tallies[i].is_unproven = options->columns.count == 0 && layout->columns[i].kind == MGPT_CELL_MISSING;
    }

    self->is_timed = layout->label_kind >= MGI_NUMBER_LABEL && options->dates != MGPT_DATES_IGNORE;
    self->readings[MGI_DAY_FIRST].possible = options->dates != MGPT_DATES_MDY;
    self->readings[MGI_MONTH_FIRST].possible = options->dates != MGPT_DATES_DMY;
    if (layout->label_kind == MGI_DATE_LABEL && options->dates == MGPT_DATES_FIND) weigh_date_orders(self);
    self->year_form = mgi_find_year_form(self);
    mgi_records_rewind(self->records, self->sample->separator, SIZE_MAX);
    if (options->decimal != MGPT_DECIMAL_FIND) self->mark = options->decimal == MGPT_DECIMAL_POINT ? '.' : ',';
    if (options->form == MGPT_TABLE_EXAMPLES) return MGPT_OK;
    MGPT_TRY(mgi_check_one_series_down(self));
    return self->mark ? MGPT_OK : mgi_find_mark(self, self->sample->data, self->sample->data_count);
}

mgpt_status mgpt_table_open(mgpt_context *context, mgpt_table_source source, const mgpt_table_options *options,
                            mgpt_table **table) {
    MGPT_REQUIRE(context && source.name && table, "context, the source's name and table must not be NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    const mgpt_table_options chosen = options ? *options : (mgpt_table_options){0};
    MGPT_REQUIRE(chosen.form <= MGPT_TABLE_EXAMPLES && chosen.decimal <= MGPT_DECIMAL_COMMA &&
                     chosen.dates <= MGPT_DATES_IGNORE,
                 "form, decimal and dates must each be a value of its enum");
    mgpt_table *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = context;
    self->name = source.name;
    self->options = chosen;
    const mgpt_status status = open_parts(self, source);
    if (status != MGPT_OK) mgpt_table_destroy(self);
    *table = status == MGPT_OK ? self : NULL;
    return status;
}

void mgpt_table_destroy(mgpt_table *table) {
    if (!table) return;
    mgpt_free((void *)table->cells);
    mgpt_free(table->values);
    mgpt_free(table->tallies);
    mgi_release_layout(&table->layout);
    mgi_free_sample(table->sample);
    mgi_records_close(table->records);
    mgpt_free(table);
}

mgpt_table_info mgpt_table_get_info(const mgpt_table *table) {
    const mgi_table_layout *layout = &table->layout;
    const mgi_table_sample *sample = table->sample;
    return (mgpt_table_info){
        .name = table->name,
        .columns = layout->columns,
        .column_count = layout->width,
        .channels = layout->channels,
        .channel_count = layout->channel_count,
        .label_name = layout->label_name,
        .by_name = layout->by < layout->width ? layout->columns[layout->by].name : NULL,
        .is_timed = table->is_timed,
        .header = sample->header ? (mgpt_names){sample->header->cells, sample->header->count} : (mgpt_names){0},
        .header_line = sample->header ? sample->header->line : 0,
        .first_line = sample->data[0].line,
        .skipped_rows = (size_t)(sample->data - sample->records) - (sample->header != NULL),
        .missing_cells = table->missing_cells,
    };
}

mgpt_status mgpt_table_find_column(const mgpt_table *table, const char *name, size_t *column) {
    MGPT_REQUIRE(table && name && column, "table, name and column must not be NULL");
    return mgi_find_column(&table->layout, table->name, name, column);
}
