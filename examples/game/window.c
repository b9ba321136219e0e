// The game in an SDL2 window, with lapse's overlay on F1.

#include "game.h"

#include <SDL.h>
#include <SDL_ttf.h>
#include <lapse/overlay.h>
#include <limits.h>

enum { WIDTH = 1280, HEIGHT = 720, FONT_SIZE = 13 };

const long display_default_frames = LONG_MAX;

static struct {
    SDL_Window *window;
    SDL_Renderer *renderer;
    SDL_Texture *letters; // printable ASCII, in one row
    int letter_width, letter_height;
    lapse_overlay *overlay;
} display;

static bool load_letters(void) {
    char ascii['~' - ' ' + 2] = "";
    for (int letter = ' '; letter <= '~'; letter++) ascii[letter - ' '] = (char)letter;
    TTF_Font *font = TTF_Init() == 0 ? TTF_OpenFont(FONT, FONT_SIZE) : NULL;
    SDL_Surface *row =
        font ? TTF_RenderText_Blended(font, ascii, (SDL_Color){255, 255, 255, 255}) : NULL;
    if (row) {
        display.letters = SDL_CreateTextureFromSurface(display.renderer, row);
        display.letter_width = row->w / (int)strlen(ascii);
        display.letter_height = row->h;
    }
    SDL_FreeSurface(row);
    TTF_CloseFont(font);
    TTF_Quit();
    return display.letters != NULL;
}

bool display_open(void) {
    if (SDL_Init(SDL_INIT_VIDEO) != 0 ||
        SDL_CreateWindowAndRenderer(WIDTH, HEIGHT, 0, &display.window, &display.renderer) != 0 ||
        !load_letters())
        return SDL_Log("%s", SDL_GetError()), false;
    SDL_SetWindowTitle(display.window, "F1 shows the profile");
    SDL_SetRenderDrawBlendMode(display.renderer, SDL_BLENDMODE_BLEND);
    display.overlay = lapse_overlay_create(&(lapse_overlay_options){
        (float)display.letter_width, .line_height = (float)display.letter_height});
    return true;
}

// All that a renderer needs for the overlay.
static void draw_overlay(float left, float top) {
    LAPSE_GUARD(lapse_begin_pass("overlay"));
    const lapse_overlay_drawing drawing = lapse_overlay_draw(display.overlay);
    for (size_t i = 0; i < drawing.rectangle_count; i++) {
        const lapse_overlay_rectangle *box = &drawing.rectangles[i];
        SDL_SetRenderDrawColor(display.renderer, box->colour.red, box->colour.green,
                               box->colour.blue, box->colour.alpha);
        SDL_RenderFillRectF(display.renderer,
                            &(SDL_FRect){left + box->x, top + box->y, box->width, box->height});
    }
    for (size_t i = 0; i < drawing.text_count; i++) {
        const lapse_overlay_text *line = &drawing.texts[i];
        SDL_Rect from = {0, 0, display.letter_width, display.letter_height},
                 to = {(int)(left + line->x), (int)(top + line->y), from.w, from.h};
        SDL_SetTextureColorMod(display.letters, line->colour.red, line->colour.green,
                               line->colour.blue);
        for (const char *letter = line->text; *letter; letter++, to.x += to.w) {
            from.x = (*letter - ' ') * from.w;
            SDL_RenderCopy(display.renderer, display.letters, &from, &to);
        }
    }
}

static void draw_outline(const point *corners, int count, void *centre) {
    SDL_FPoint points[MAX_CORNERS + 1];
    for (int i = 0; i <= count; i++)
        points[i] = (SDL_FPoint){((SDL_FPoint *)centre)->x + 0.7F * corners[i % count].x,
                                 ((SDL_FPoint *)centre)->y - 0.7F * corners[i % count].y};
    SDL_SetRenderDrawColor(display.renderer, count > 2 ? 238 : 150, count > 2 ? 200 : 190,
                           count > 2 ? 130 : 210, 255);
    SDL_RenderDrawLinesF(display.renderer, points, count + 1);
}

static void draw_islands(void **islands, int count) {
    LAPSE_GUARD(lapse_begin_pass("islands"));
    SDL_SetRenderDrawColor(display.renderer, 24, 62, 88, 255);
    SDL_RenderClear(display.renderer);
    for (int i = 0; i < count; i++) {
        const int column = i % 2, row = i / 2;
        island_trace(islands[i], draw_outline,
                     &(SDL_FPoint){660 + 390 * (float)column, 185 + 350 * (float)row});
    }
}

bool display_show(void **islands, int count) {
    for (SDL_Event event; SDL_PollEvent(&event);) {
        if (event.type == SDL_QUIT) return false;
        if (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_F1 && !event.key.repeat)
            lapse_overlay_set_open(display.overlay, !lapse_overlay_is_open(display.overlay));
    }
    draw_islands(islands, count);
    draw_overlay(16, 16);
    LAPSE_SCOPE("present");
    SDL_RenderPresent(display.renderer);
    return true;
}

void display_close(void) {
    lapse_overlay_destroy(display.overlay);
    if (display.renderer) SDL_DestroyRenderer(display.renderer);
    if (display.window) SDL_DestroyWindow(display.window);
    SDL_Quit();
}
