#include "bpf/calls/call_text.h"

#include "bpf/sites/operands.h"
#include "recorder/format/format.h"

char *call_text_read(const struct site *site, const char **captured)
{
    if (!site->captures)
        return NULL;
    GString *text = g_string_new(site->captures_label ? NULL : site->probe->label);
    for (guint i = 0; i < site->captures->len; i++) {
        if (i || !site->captures_label)
            g_string_append_c(text, MM_ARGUMENT_SEPARATOR);
        operands_append_capture(text, &g_array_index(site->captures, struct operand, i), captured);
        if (!text->len) /* an empty string makes no label */
            g_string_append(text, site->probe->label);
    }
    return g_string_free(text, FALSE);
}

char **call_text_read_results(const GArray *results, const char *captured)
{
    char **texts = g_new0(char *, results->len + 1);
    for (guint i = 0; i < results->len; i++) {
        GString *text = g_string_new(NULL);
        operands_append_capture(text, &g_array_index(results, struct operand, i), &captured);
        texts[i] = g_string_free(text, FALSE);
    }
    return texts;
}

char *call_text_add_results(const struct probe *probe, const char *text, char *const *results)
{
    GString *whole = g_string_new(NULL);
    const char *label =
        results && probe->label_result ? results[g_bit_nth_lsf(probe->label_result, -1)] : "";
    g_string_append(whole, label);
    g_string_append(whole, *label ? strchrnul(text, MM_ARGUMENT_SEPARATOR) : text);
    for (int i = -1; (i = g_bit_nth_lsf(probe->results, i)) >= 0;)
        g_string_append(g_string_append_c(whole, MM_ARGUMENT_SEPARATOR),
                        results ? results[i] : "(no return)");
    return g_string_free(whole, FALSE);
}
