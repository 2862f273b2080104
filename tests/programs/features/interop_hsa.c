/* An interop object gives ROCr's agent and a queue, and waits for the work put on that queue.  */
#include <hsa/hsa.h>
#include <pthread.h>

#include "device.h"

static hsa_signal_t gate, done;

static void *open_gate_later(void *unused)
{
    usleep(100000);
    hsa_signal_store_screlease(gate, 0);
    return unused;
}

static void submit_gated_packet(hsa_queue_t *queue)
{
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
    hsa_barrier_and_packet_t *packet = queue->base_address;
    packet += index % queue->size;
    memset(packet->dep_signal, 0, sizeof packet->dep_signal);
    packet->dep_signal[0] = gate;
    packet->completion_signal = done;
    __atomic_store_n(&packet->header, HSA_PACKET_TYPE_BARRIER_AND, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static void check_properties(omp_interop_t object)
{
    omp_interop_rc_t code;
    CHECK_EQ(omp_get_interop_int(object, omp_ipr_fr_id, &code), omp_ifr_hsa);
    CHECK_EQ(code, omp_irc_success);
    CHECK_EQ(omp_get_interop_int(object, omp_ipr_device_num, NULL), 0);
    CHECK_EQ(strcmp(omp_get_interop_str(object, omp_ipr_fr_name, NULL), "hsa"), 0);
    CHECK_EQ(strcmp(omp_get_interop_str(object, omp_ipr_vendor_name, NULL), "amd"), 0);
    CHECK_EQ(strcmp(omp_get_interop_type_desc(object, omp_ipr_targetsync), "hsa_queue_t *"), 0);

    omp_get_interop_ptr(object, omp_ipr_vendor, &code);
    CHECK_EQ(code, omp_irc_type_int);
    omp_get_interop_int(object, omp_ipr_device, &code);
    CHECK_EQ(code, omp_irc_type_ptr);
    omp_get_interop_int(object, omp_ipr_fr_name, &code);
    CHECK_EQ(code, omp_irc_type_str);
    omp_get_interop_ptr(object, omp_ipr_device_context, &code);
    CHECK_EQ(code, omp_irc_no_value);

    hsa_agent_t *agent = omp_get_interop_ptr(object, omp_ipr_device, NULL);
    hsa_device_type_t type;
    CHECK_EQ(hsa_agent_get_info(*agent, HSA_AGENT_INFO_DEVICE, &type), HSA_STATUS_SUCCESS);
    CHECK_EQ(type, HSA_DEVICE_TYPE_GPU);
}

int main(void)
{
    require_device();
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(target : object)
    check_properties(object);
#pragma omp interop destroy(object)

#pragma omp interop init(prefer_type("hsa"), targetsync : object)
    check_properties(object);
    CHECK_EQ(hsa_signal_create(1, 0, NULL, &gate), HSA_STATUS_SUCCESS);
    CHECK_EQ(hsa_signal_create(1, 0, NULL, &done), HSA_STATUS_SUCCESS);
    submit_gated_packet(omp_get_interop_ptr(object, omp_ipr_targetsync, NULL));

    pthread_t opener;
    CHECK_EQ(pthread_create(&opener, NULL, open_gate_later, NULL), 0);
#pragma omp interop use(object)
    CHECK_EQ(hsa_signal_load_scacquire(done), 0);
#pragma omp interop destroy(object)
    pthread_join(opener, NULL);
    return pass();
}
