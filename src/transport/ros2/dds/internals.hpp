// Cyclone's view of a domain and its endpoints, which is no public interface.
#pragma once

#include <dds/version.h>

// q_sockwaitset.h is not valid C++, and ddsi_domaingv.h needs only this of it.
#define Q_SOCKWAITSET_H
using os_sockWaitset = void*;

#include <dds/ddsi/ddsi_domaingv.h>
#include <dds/ddsi/ddsi_entity.h>
#include <dds/ddsi/ddsi_entity_index.h>
#include <dds/ddsi/ddsi_sertype.h>
#include <dds/ddsi/ddsi_tran.h>
#include <dds/ddsi/q_addrset.h>
#include <dds/ddsi/q_hbcontrol.h>
#include <dds/ddsi/q_thread.h>
// They need those above.
#include <dds/ddsi/ddsi_builtin_topic_if.h>
#include <dds/ddsi/ddsi_endpoint.h>
#include <dds/ddsi/ddsi_entity_match.h>
#include <dds/ddsi/ddsi_proxy_endpoint.h>

static_assert(DDS_VERSION_MAJOR == 0 && DDS_VERSION_MINOR == 10,
              "these headers are internal to Cyclone DDS: check the files that include this against the new version");
