#pragma once

// The whole library. Each header also stands alone.

#include "reel/async_subscriber.hpp"
#include "reel/codec.hpp"
#include "reel/envelope.hpp"
#include "reel/error.hpp"
#include "reel/export.hpp"
#include "reel/fields.hpp"
#include "reel/play.hpp"
#include "reel/publisher.hpp"
#include "reel/recorder.hpp"
#include "reel/recording.hpp"
#include "reel/recover.hpp"
#include "reel/rpc_client.hpp"
#include "reel/rpc_server.hpp"
#include "reel/subscriber.hpp"
#include "reel/topics.hpp"
