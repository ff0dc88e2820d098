/* Credentials that come from outside the options: bearer tokens, which change, and netrc files. */
#include "http/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TOKEN_CACHE_TIME_US HBR_SECOND

static const hbr_bytes BYTE_ORDER_MARK = HBR_LITERAL("\xEF\xBB\xBF");

typedef struct secret {
    char text[HBR_MAX_TOKEN + 1];
    size_t size;
    bool is_final; /* The source cannot be read again, as with a pipe. */
} secret;

static hbr_status read_secret_file(const char *path, secret *output, hbr_error *error)
{
    FILE *file = fopen(path, "re");
    struct stat status;
    if (file) {
        output->size = fread(output->text, 1, sizeof output->text, file);
        output->is_final = fstat(fileno(file), &status) == 0 && !S_ISREG(status.st_mode);
    }
    char buffer[100];
    const char *reason = !file || ferror(file) ? strerror_r(errno, buffer, sizeof buffer) : NULL;
    if (file)
        fclose(file);
    return reason ? hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH, "cannot read %s: %s", path, reason)
                  : HBR_OK;
}

static hbr_status fetch_token(const hbr_options *options, bool rejected, secret *output,
                              hbr_error *error)
{
    if (options->oauth2_bearer_file)
        return read_secret_file(options->oauth2_bearer_file, output, error);
    output->is_final = !options->token_source;
    output->text[0] = '\0';
    if (!options->token_source)
        memccpy(output->text, options->oauth2_bearer, '\0', sizeof output->text);
    else if (!options->token_source(output->text, sizeof output->text, rejected,
                                    options->token_arg))
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_AUTH, "the token source has no token");
    output->size = strnlen(output->text, sizeof output->text);
    return HBR_OK;
}

/* Strips a byte-order mark, white space and "Bearer ". Returns why `*token` is invalid, or NULL. */
static const char *normalize_token(hbr_bytes *token)
{
    static const char scheme[] = "Bearer ";
    if (token->size > HBR_MAX_TOKEN)
        return "is longer than 16 KiB";
    if (hbr_bytes_starts_with(*token, BYTE_ORDER_MARK))
        *token = hbr_bytes_skip(*token, BYTE_ORDER_MARK.size);
    if (memchr(token->data, '\0', token->size))
        return "has NUL bytes, as UTF-16 does; save it as UTF-8";
    *token = hbr_bytes_trim(*token);
    if (token->size >= sizeof scheme &&
        hbr_bytes_equal_ignore_case(hbr_mem(token->data, strlen(scheme)), scheme))
        *token = hbr_bytes_trim(hbr_bytes_skip(*token, strlen(scheme)));
    for (size_t i = 0; i < token->size; i++) {
        if (token->data[i] <= ' ' || token->data[i] > '~')
            return "must be one word of ASCII on one line";
    }
    return token->size ? NULL : "is empty";
}

static hbr_status store_token(hbr_http *http, const secret *contents, hbr_error *error)
{
    const char *path = http->loop->options->oauth2_bearer_file;
    hbr_bytes token = hbr_mem(contents->text, contents->size);
    const char *reason = normalize_token(&token);
    if (reason)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH, "the bearer token%s%s %s",
                        path ? " in " : "", path ? path : "", reason);
    if (!http->run.token || !hbr_bytes_equal(token, hbr_str(http->run.token))) {
        char *copy = strndup(token.data, token.size);
        if (!copy)
            return hbr_fail_memory(error);
        hbr_secrets_free(http);
        http->run.token = copy;
        http->run.token_version++;
    }
    if (contents->is_final)
        http->run.secrets_expire_at = HBR_NEVER;
    return HBR_OK;
}

/* Keeps the old token if no valid one is available, since its file may be partly rewritten. */
static hbr_status load_token(hbr_http *http, bool rejected, hbr_error *error)
{
    secret contents = {0};
    hbr_status status = fetch_token(http->loop->options, rejected, &contents, error);
    http->run.secrets_expire_at = hbr_now() + TOKEN_CACHE_TIME_US;
    if (status == HBR_OK)
        status = store_token(http, &contents, error);
    explicit_bzero(contents.text, sizeof contents.text);
    if (!http->run.token)
        http->run.secrets_expire_at = 0;
    else if (status != HBR_OK)
        hbr_log(http->loop->options, HBR_LOG_WARNING, "keeping the token: %s", error->message);
    return http->run.token ? HBR_OK : status;
}

/* libcurl reads the file, and would silently send no credentials in each of these cases. */
static hbr_status validate_netrc(const char *path, hbr_error *error)
{
    secret contents = {0};
    hbr_status status = read_secret_file(path, &contents, error);
    const hbr_bytes text = hbr_mem(contents.text, contents.size);
    if (hbr_bytes_starts_with(text, BYTE_ORDER_MARK) || memchr(text.data, '\0', text.size))
        status = hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH,
                          "%s has a byte-order mark or is UTF-16; save it as plain UTF-8", path);
    else if (contents.is_final && status == HBR_OK)
        status = hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH, "%s is not a regular file", path);
    explicit_bzero(contents.text, sizeof contents.text);
    return status;
}

hbr_status hbr_secrets_load(hbr_http *http, hbr_error *error)
{
    const hbr_options *options = http->loop->options;
    if (http->run.secrets_expire_at == HBR_NEVER || hbr_now() < http->run.secrets_expire_at)
        return HBR_OK;
    if (hbr_uses_token(options))
        return load_token(http, false, error);
    const hbr_status status =
        options->netrc_file ? validate_netrc(options->netrc_file, error) : HBR_OK;
    if (status == HBR_OK)
        http->run.secrets_expire_at = HBR_NEVER;
    return status;
}

bool hbr_token_renew(hbr_http *http, unsigned version)
{
    hbr_error ignored;
    if (version == http->run.token_version && http->run.secrets_expire_at != HBR_NEVER)
        load_token(http, true, &ignored);
    return version != http->run.token_version;
}

void hbr_secrets_free(hbr_http *http)
{
    hbr_secret_free(http->run.token);
    http->run.token = NULL;
}
