// Every macro of Tracy's C interface. test_tracy.c checks what becomes of them.

#include <stdlib.h>
#include <tracy/TracyC.h>

void use_tracy_from_c(void);

static void use_zones(void) {
    TracyCZone(whole, 1);
    TracyCZoneN(named, "c named", 1);
    TracyCZoneText(named, "c text and more", 6);
    TracyCZoneValue(named, 7);
    TracyCZoneColor(named, 0xff0000);
    TracyCZoneEnd(named);
    TracyCZoneNC(renamed, "c first name", 0xff, 1);
    TracyCZoneName(renamed, "c renamed!", 9);
    TracyCZoneEnd(renamed);
    TracyCZoneC(a, 0xff, 0);
    TracyCZoneS(b, 5, 0);
    TracyCZoneCS(c, 0xff, 5, 0);
    TracyCZoneNS(d, "c inactive", 5, 0);
    TracyCZoneNCS(e, "c deep", 0xff, 5, 1);
    TracyCZoneText(d, "ignored", 7);
    TracyCZoneEnd(e);
    TracyCZoneEnd(d);
    TracyCZoneEnd(c);
    TracyCZoneEnd(b);
    TracyCZoneEnd(a);
    TracyCZoneEnd(whole);
#ifdef TRACY_ENABLE
    static const struct ___tracy_source_location_data place = {NULL, "bound", "a.rs", 3, 0};
    ___tracy_emit_zone_end(___tracy_emit_zone_begin(&place, 1));
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(
        ___tracy_alloc_srcloc_name(9, "b.zig!", 5, "f", 1, "made!", 4, 0), 1));
#endif
}

static void use_the_rest(void) {
    TracyCLockCtx lock = NULL;
    TracyCLockAnnounce(lock);
    TracyCLockCustomName(lock, "l", 1);
    TracyCLockBeforeLock(lock);
    TracyCLockAfterLock(lock);
    TracyCLockMark(lock);
    TracyCLockAfterUnlock(lock);
    TracyCLockAfterTryLock(lock, 1);
    TracyCLockTerminate(lock);
    if (lock) {
        TracyCAlloc(&lock, 1);
    }
    TracyCAllocN(&lock, 1, "p");
    TracyCAllocS(&lock, 1, 2);
    TracyCAllocNS(&lock, 1, 2, "p");
    TracyCFree(&lock);
    TracyCFreeN(&lock, "p");
    TracyCFreeS(&lock, 2);
    TracyCSecureFreeNS(&lock, 2, "p");
    TracyCMemoryDiscard("p");
    TracyCFrameImage(&lock, 4, 4, 0, 0);
    TracyCPlotConfig("c plot", TracyPlotFormatMemory, 0, 0, 0);
    (void)lock;
}

void use_tracy_from_c(void) {
    use_zones();
    use_the_rest();
    TracyCPlot("c plot", 1.5);
    TracyCPlotF("c plot", 2.5F);
    TracyCPlotI("c plot", 5);
    TracyCMessageL("c mark");
    TracyCMessageLC("c mark", 1);
    TracyCMessageLS("c mark", 1);
    TracyCMessageLCS("c mark", 1, 1);
    TracyCFrameMarkNamed("c tick");
    TracyCFrameMarkStart("c job");
    TracyCFrameMarkEnd("c job");
}
