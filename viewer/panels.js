// The tabs below the timeline, and the range that their figures are for.

import { button, byId, fill } from './dom.js';
import { flamePanel } from './flame.js';
import { chosenFrame, view } from './moves.js';
import { scopesPanel } from './scopes.js';
import { ask, isSaved, oneAtATime } from './source.js';
import { change, state, watch } from './state.js';
import { countersPanel, framePanel, lossesPanel, ownersPanel, passesPanel, treesPanel } from './tables.js';

/** @import {Child} from './dom.js' */
/** @import {Range} from './types.js' */

/** @type {{key: string, title: string, panel?: (range: Range, ends: {from?: number, to?: number, frame?: number}) => Child[] | Promise<Child[]>}[]} */
export const tabs = [
  { key: 'frame', title: 'Frame' },
  { key: 'scopes', title: 'Scopes', panel: scopesPanel },
  { key: 'flame', title: 'Flame graph', panel: flamePanel },
  { key: 'trees', title: 'Timing trees', panel: treesPanel },
  { key: 'owners', title: 'Owners', panel: ownersPanel },
  { key: 'passes', title: 'Passes', panel: passesPanel },
  { key: 'counters', title: 'Counters', panel: countersPanel },
  { key: 'losses', title: 'Losses', panel: lossesPanel },
];

const chosenTab = () => tabs.find(({ key }) => key === (state.tab ?? (state.frame === undefined ? 'scopes' : 'frame'))) ?? { key: 'frame' };

function ranges() {
  const all = [{ key: 'frame', title: 'Frame' }, { key: 'view', title: 'In view' }, { key: 'run', title: 'Whole run' }];
  return all.filter(({ key }) => (key === 'frame' ? state.frame !== undefined : key !== 'view' || !isSaved));
}

const chosenRange = () => ranges().find(({ key }) => key === state.over)?.key ?? 'run';

async function ends() {
  if (chosenRange() !== 'frame') return chosenRange() === 'view' ? view() : {};
  const { frame, begin, end } = await chosenFrame();
  return { frame, from: begin, to: end };
}

let shownControls = '';

function showControls() {
  const tab = chosenTab();
  const controls = `${tab.key} ${chosenRange()} ${ranges().length}`;
  if (controls === shownControls) return;
  shownControls = controls;
  fill(byId('tabs'), ...tabs.map(({ key, title }) => Object.assign(button(title, () => change({ tab: key, sort: undefined }), ''), { role: 'tab', ariaSelected: String(key === tab.key) })));
  fill(byId('over'), ...(tab.key === 'frame' ? [] : ranges()).map(({ key, title }) => Object.assign(button(title, () => change({ over: key }), ''), { ariaPressed: String(key === chosenRange()) })));
}

export function startPanels() {
  let shownTab = '';
  const load = oneAtATime(async () => {
    if (!state.run) return;
    const tab = tabs.find(({ key }) => key === chosenTab().key);
    const range = await ends();
    const content = tab?.panel ? await tab.panel(await ask('range', { ...range, text: state.text }), range) : framePanel(await chosenFrame());
    const panel = byId('panel');
    const scrolled = tab?.key === shownTab ? panel.scrollTop : 0;
    fill(panel, ...content);
    panel.scrollTop = scrolled;
    shownTab = panel.dataset.tab = tab?.key ?? '';
  }, () => (state.isFollowing ? 400 : 0));

  watch(['run', 'tab', 'over', 'frame'], showControls);
  watch(['tab', 'over', 'name', 'text', 'sort', 'theme'], load);
  watch(['frame'], () => (chosenTab().key === 'frame' || chosenRange() === 'frame') && load());
  watch(['from', 'to'], () => chosenTab().key !== 'frame' && chosenRange() === 'view' && load());

  // A paused page holds still, so that it can be read.
  let shownRun = '';
  watch(['run'], () => {
    const run = `${state.run?.number} ${state.run?.frames.stream} ${state.run?.state}`;
    if (run !== shownRun || state.isFollowing) load();
    shownRun = run;
  });
}
