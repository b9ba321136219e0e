// A program that is marked up for Tracy. It also builds against Tracy itself, and with neither.

#include <cstdlib>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <tracy/Tracy.hpp>

extern "C" void use_tracy_from_c(void);

namespace game {
struct Player {
    void update() {
        ZoneScoped;
    }
};
template <typename T> struct Pool {
    const char *update(std::function<void(T)> * = nullptr) {
        ZoneScopedC(tracy::Color::Red);
        return "";
    }
};
} // namespace game

namespace {
void update() {
    ZoneScopedS(5);
}
} // namespace

static void use_zones(const std::string &asset) {
    ZoneScopedN("outer");
    {
        ZoneScopedNC("inner", tracy::Color::SeaGreen3);
        ZoneText(asset.c_str(), 6);
        ZoneValue(42);
        ZoneColor(0xff);
    }
    {
        ZoneScoped;
        ZoneTextF("%d of %d", 1, 2);
        ZoneName(asset.c_str(), asset.size());
    }
    ZoneNamedN(off, "inactive", false);
    ZoneNameVF(off, "%s", "still inactive");
    ZoneNamedNCS(on, "first name", 0xff, 5, true);
    ZoneTransientN(transient, (asset + " again").c_str(), true);
    ZoneNameVF(on, "%s name", "second");
    if (ZoneIsActiveV(off) || ZoneIsActive != TracyIsConnected) std::abort();
    static_cast<void>(asset);
}

static void no_name() {
    ZoneScopedN(nullptr);
}

static void transient() {
    ZoneTransient(zone, true);
}

static void use_locks() {
    static TracyLockable(std::mutex, plain);
    static TracySharedLockableN(std::shared_timed_mutex, shared, "shared");
    const std::lock_guard<LockableBase(std::mutex)> held(plain);
    const std::shared_lock<SharedLockableBase(std::shared_timed_mutex)> reading(shared);
    LockMark(plain);
    LockableName(plain, "plain", 5);
    std::thread([] {
        tracy::SetThreadName("rival");
        ZoneScopedN("try");
        if (plain.try_lock()) std::abort();
    }).join();
}

// Two fibers with the same name, which Tracy tells apart by its address.
static void use_fibers() {
#ifdef TRACY_FIBERS
    static const char first[] = "fiber", second[] = "fiber";
    TracyFiberEnter(first);
    {
        ZoneScopedN("in first");
        TracyFiberEnterHint(second, 1);
        { ZoneScopedN("in second"); }
        TracyFiberLeave;
        { ZoneScopedN("between"); }
        TracyFiberEnter(first);
    }
    TracyFiberLeave;
#endif
}

int main() {
    TracyNoop;
    TracyAppInfo("build 7!", 7);
    TracyPlotConfig("memory", tracy::PlotFormatType::Memory, false, true, 0);
    for (int frame = 0; frame < 5; frame++) {
        FrameMark;
        FrameMarkStart("audio");
        game::Player().update();
        game::Pool<int>().update();
        update();
        no_name();
        transient();
        use_zones("levels/harbour");
        use_tracy_from_c();
        TracyPlot("memory", int64_t{frame});
        TracyMessageL("literal");
        TracyMessageCS("saved!", 5, 0xff, 5);
        TracyAllocN(&frame, 4, "pool");
        TracyFreeN(&frame, "pool");
        FrameImage(&frame, 4, 4, 0, false);
        FrameMarkEnd("audio");
    }
    FrameMark;
    use_locks();
    use_fibers();
}
