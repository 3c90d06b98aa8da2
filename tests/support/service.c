#include "support/service.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/http.h"
#include "support/test.h"

#define START_SECONDS 180

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    close(fd);
    return ntohs(address.sin_port);
}

static bool wait_until_ready(struct service *service, const char *path)
{
    g_autoptr(http_client) client = http_client_new();
    g_autofree char *url = g_strconcat(service->url, path, NULL);
    for (double end = clock_seconds() + START_SECONDS; clock_seconds() < end;) {
        if (waitpid(service->pid, NULL, WNOHANG) == service->pid) {
            service->pid = 0;
            return false;
        }
        g_auto(http_response) response = {0};
        if (http_send(client, &(struct http_request){.url = url}, &response, NULL, NULL) &&
            response.status == 200)
            return true;
        g_usleep(G_USEC_PER_SEC / 4);
    }
    return false;
}

struct service *service_start(const char *name, const char *ready_path)
{
    struct service *service = g_new0(struct service, 1);
    assert_int_equal(scratch_setup(&service->folder), 0);
    g_autofree char *port = g_strdup_printf("%d", free_port());
    service->url = g_strconcat("http://127.0.0.1:", port, NULL);

    g_autofree char *script = g_strdup_printf(TESTS_DIR "/services/serve_%s.sh", name);
    g_autofree char *log_path = scratch_path(&service->folder, "log");
    int log = open(log_path, O_WRONLY | O_CREAT, 0600);
    char *argv[] = {script, service->folder, port, NULL};
    assert_true(g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                       &service->pid, -1, log, log, NULL));
    close(log);
    if (wait_until_ready(service, ready_path))
        return service;

    g_autofree char *output = NULL;
    g_file_get_contents(log_path, &output, NULL, NULL);
    g_printerr("%s did not start:\n%s", name, output);
    service_stop(&(void *){service});
    return NULL;
}

int service_stop(void **state)
{
    g_autofree struct service *service = *state;
    if (!service)
        return 0;
    if (service->pid > 0) {
        kill(service->pid, SIGKILL);
        waitpid(service->pid, NULL, 0);
    }
    g_free(service->url);
    return scratch_teardown(&service->folder);
}
