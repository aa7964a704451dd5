#include "plot.h"

#include "output.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum { WIDTH = 900, DEFAULT_HEIGHT = 420, LEFT = 90, RIGHT = 30, TOP = 46, BOTTOM = 52, TICKS = 6, NAMED_TICKS = 4 };

/* Okabe and Ito's colours, which stay distinct to colour-blind eyes. */
static const char *const palette[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

/* Maps the values from `low` to `high` onto the pixels from `start` to `end`. */
typedef struct axis {
    double low, high, start, end;
} axis;

typedef struct canvas {
    FILE *file;
    axis x, y;
} canvas;

typedef struct picture {
    const cli_panel *panels;
    size_t count;
} picture;

static const char *color_of(const cli_curve *curve) {
    return palette[curve->color % (sizeof palette / sizeof *palette)];
}

static double height_of(const cli_panel *panel) { return panel->height > 0 ? panel->height : DEFAULT_HEIGHT; }

/* ---- Text ---- */

/* XML cannot hold control characters or broken UTF-8 in any form, so those become U+FFFD. */
static void write_escaped(FILE *file, const char *text) {
    while (*text) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (length < 0 || code < ' ' || code == 0xFFFE || code == 0xFFFF) {
            fputs("&#xFFFD;", file);
        } else if (code == '&' || code == '<' || code == '>') {
            fprintf(file, "&#%d;", code);
        } else {
            fwrite(text, 1, (size_t)length, file);
        }
        text += length > 0 ? length : 1;
    }
}

static void draw_text(FILE *file, double x, double y, const char *attributes, const char *text) {
    if (!text) return;
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    write_escaped(file, text);
    fputs("</text>\n", file);
}

/* ---- Axes ---- */

static double pixel(axis along, double value) {
    return along.start + (value - along.low) / (along.high - along.low) * (along.end - along.start);
}

static void include_values(axis *along, const double *values, size_t count) {
    for (size_t i = 0; values && i < count; i++) {
        if (!isfinite(values[i])) continue;
        along->low = fmin(along->low, values[i]);
        along->high = fmax(along->high, values[i]);
    }
}

static void add_margin(axis *along) {
    if (along->low > along->high) along->low = along->high = 0;
    const double span = along->high - along->low;
    const double size = fmax(fabs(along->low), fabs(along->high));
    const double margin = span > 1e-13 * size ? 0.04 * span : fmax(1, 0.01 * size);
    along->low -= margin;
    along->high += margin;
}

static void fit_axes(canvas *page, const cli_panel *panel, double top) {
    page->x = (axis){INFINITY, -INFINITY, LEFT, WIDTH - RIGHT};
    page->y = (axis){INFINITY, -INFINITY, top + height_of(panel) - BOTTOM, top + TOP};
    for (const cli_curve *curve = panel->curves; curve < panel->curves + panel->curve_count; curve++) {
        include_values(&page->x, curve->x, curve->count);
        include_values(&page->y, curve->y, curve->count);
        include_values(&page->y, curve->y_high, curve->count);
    }
    add_margin(&page->x);
    add_margin(&page->y);
}

/* 1, 2 or 5 times a power of ten. */
static double tick_step(axis along, int ticks) {
    const double rough = (along.high - along.low) / ticks;
    const double power = pow(10, floor(log10(rough)));
    if (rough > 7 * power) return 10 * power;
    if (rough > 3 * power) return 5 * power;
    return rough > 1.5 * power ? 2 * power : power;
}

static void draw_ticks(const canvas *page, bool vertical, cli_axis_names names) {
    const axis along = vertical ? page->y : page->x;
    const double step = names.items ? fmax(tick_step(along, NAMED_TICKS), 1) : tick_step(along, TICKS);
    const double first = ceil(along.low / step);
    for (int i = 0; i <= 2 * TICKS && (first + i) * step <= along.high; i++) {
        const double value = (first + i) * step + 0.0;
        const double at = pixel(along, value);
        char number[32];
        snprintf(number, sizeof number, "%.13g", value);
        if (names.items && (value < names.first || value >= names.first + (double)names.count)) continue;
        const char *label = names.items ? names.items[(size_t)(value - names.first)] : number;
        if (vertical) {
            fprintf(page->file, "<path d=\"M%d %.1fH%.1f\" stroke=\"#e4e4e4\"/>\n", LEFT, at, page->x.end);
            draw_text(page->file, LEFT - 8, at + 4, "text-anchor=\"end\"", label);
        } else {
            fprintf(page->file, "<path d=\"M%.1f %.1fV%.1f\" stroke=\"#e4e4e4\"/>\n", at, page->y.start, page->y.end);
            draw_text(page->file, at, page->y.start + 18, "text-anchor=\"middle\"", label);
        }
    }
}

static void draw_axes(const canvas *page, const cli_panel *panel) {
    draw_ticks(page, false, panel->x_names);
    draw_ticks(page, true, (cli_axis_names){0});
    fprintf(page->file, "<path d=\"M%d %.1fV%.1fH%.1f\" fill=\"none\" stroke=\"#666\"/>\n", LEFT, page->y.end,
            page->y.start, page->x.end);
    draw_text(page->file, LEFT, page->y.end - 16, "font-size=\"16\" font-weight=\"bold\"", panel->title);
    draw_text(page->file, (page->x.start + page->x.end) / 2, page->y.start + 40, "text-anchor=\"middle\"",
              panel->x_label);
    draw_text(page->file, -(page->y.start + page->y.end) / 2, 20, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
              panel->y_label);
}

/* ---- Curves ---- */

/* Adds a point to a path, or lifts the pen if it is missing. "h0" makes a point that stands alone visible. */
static void trace(const canvas *page, double x, double y, bool *pen_down) {
    const bool present = isfinite(x) && isfinite(y);
    if (present) fprintf(page->file, *pen_down ? "L%.1f %.1f" : "M%.1f %.1fh0", pixel(page->x, x), pixel(page->y, y));
    *pen_down = present;
}

static void draw_path(const canvas *page, const cli_curve *curve) {
    bool pen_down = false;
    fputs("<path d=\"", page->file);
    for (size_t i = 0; i < curve->count; i++) trace(page, curve->x[i], curve->y[i], &pen_down);
    if (curve->mark == CLI_BAND) {
        for (size_t i = curve->count; i-- > 0;) trace(page, curve->x[i], curve->y_high[i], &pen_down);
        fprintf(page->file, "\" fill=\"%s\" opacity=\"0.2\"/>\n", color_of(curve));
    } else {
        fprintf(page->file, "\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\"/>\n", color_of(curve));
    }
}

typedef struct box {
    double left, top, width, height;
} box;

static bool overlap(box a, box b) {
    return a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height &&
           b.top < a.top + a.height;
}

/* Beside the point, at the corner where it covers the fewest earlier labels and stays in the picture. */
static box place_label(double x, double y, const char *label, int font, const box *earlier, size_t count) {
    const double height = 0.85 * font;
    double width = 0;
    for (; *label; label++) width += (*label & 0xC0) == 0x80 ? 0 : 0.65 * font;
    box best = {0};
    size_t fewest = SIZE_MAX;
    for (int corner = 0; corner < 4; corner++) {
        const box place = {corner % 2 ? x - 4 - width : x + 4, corner / 2 ? y + 2 : y - 2 - height, width, height};
        size_t covered = place.left + width > WIDTH ? count + 1 : 0;
        for (size_t i = 0; i < count; i++) covered += overlap(place, earlier[i]);
        if (covered >= fewest) continue;
        best = place;
        fewest = covered;
    }
    return best;
}

static void draw_points(const canvas *page, const cli_curve *curve) {
    const int font = curve->count > CLI_MOST_LABELS / 2 ? 9 : 14;
    box labels[CLI_MOST_LABELS];
    size_t count = 0;
    for (size_t i = 0; i < curve->count; i++) {
        if (!isfinite(curve->x[i]) || !isfinite(curve->y[i])) continue;
        const double x = pixel(page->x, curve->x[i]);
        const double y = pixel(page->y, curve->y[i]);
        fprintf(page->file, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>\n", x, y, color_of(curve));
        if (!curve->labels || count == CLI_MOST_LABELS) continue;
        const box place = place_label(x, y, curve->labels[i], font, labels, count);
        labels[count++] = place;
        const bool on_left = place.left < x;
        char style[64];
        snprintf(style, sizeof style, "font-size=\"%d\" text-anchor=\"%s\"", font, on_left ? "end" : "start");
        draw_text(page->file, place.left + (on_left ? place.width : 0), place.top + place.height - 1, style,
                  curve->labels[i]);
    }
}

/* On the title's line, from the right, where it covers no data. */
static void draw_legend(const canvas *page, const cli_panel *panel) {
    const double letter_width = 7;
    double x = page->x.end;
    for (size_t i = panel->curve_count; i-- > 0;) {
        const cli_curve *curve = &panel->curves[i];
        if (!curve->name) continue;
        x -= letter_width * (double)strlen(curve->name) + 30;
        fprintf(page->file, "<rect x=\"%.1f\" y=\"%.1f\" width=\"11\" height=\"11\" fill=\"%s\" opacity=\"%g\"/>\n", x,
                page->y.end - 26, color_of(curve), curve->mark == CLI_BAND ? 0.2 : 1);
        draw_text(page->file, x + 16, page->y.end - 16, "", curve->name);
    }
}

static void draw_panel(FILE *file, const cli_panel *panel, double top) {
    canvas page = {.file = file};
    fit_axes(&page, panel, top);
    draw_axes(&page, panel);
    for (const cli_curve *curve = panel->curves; curve < panel->curves + panel->curve_count; curve++) {
        (curve->mark == CLI_POINTS ? draw_points : draw_path)(&page, curve);
    }
    draw_legend(&page, panel);
}

static void draw_picture(FILE *file, const void *user) {
    const picture *whole = user;
    double height = 0;
    for (size_t i = 0; i < whole->count; i++) height += height_of(&whole->panels[i]);
    fprintf(file,
            CLI_PICTURE_SIGNATURE
            "xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" viewBox=\"0 0 %d %.0f\" "
            "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\" stroke-linecap=\"round\" "
            "stroke-linejoin=\"round\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, height, WIDTH, height);
    double top = 0;
    for (size_t i = 0; i < whole->count; i++) {
        draw_panel(file, &whole->panels[i], top);
        top += height_of(&whole->panels[i]);
    }
    fputs("</svg>\n", file);
}

mgpt_status cli_write_plot(mgpt_context *context, const char *path, const cli_panel *panels, size_t count) {
    return cli_print_to_file(context, path, draw_picture, &(picture){panels, count});
}
