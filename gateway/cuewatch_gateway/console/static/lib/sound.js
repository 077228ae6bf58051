// Each is a bar of [hertz, start in seconds], which loops in the audio thread: browsers slow a hidden tab's timers.
const TUNES = {
  incident: {
    seconds: 2.5,
    notes: [
      [880, 0],
      [1175, 0.2],
      [880, 0.4],
      [1175, 0.6],
    ],
  },
  lost: {
    seconds: 5,
    notes: [
      [440, 0],
      [330, 0.25],
      [220, 0.5],
    ],
  },
};
const NOTE_S = 0.18;

const context = new AudioContext();
let playing = null;

// Browsers keep a page silent until it has been touched.
for (const name of ["pointerup", "keydown"]) addEventListener(name, () => context.resume(), { capture: true });
export const isBlocked = () => context.state !== "running";

function record({ seconds, notes }) {
  const rate = context.sampleRate;
  const buffer = context.createBuffer(1, seconds * rate, rate);
  const samples = buffer.getChannelData(0);
  const length = Math.round(NOTE_S * rate);
  for (const [hertz, startS] of notes) {
    for (let index = 0; index < length; index++) {
      const swell = Math.sin((Math.PI * index) / length);
      samples[Math.round(startS * rate) + index] = 0.5 * swell * Math.sin((2 * Math.PI * hertz * index) / rate);
    }
  }
  return buffer;
}

/** Repeats the named tune until another is asked for. Null is silence. */
export function sound(name) {
  if ((playing?.name ?? null) === name) return;
  playing?.source.stop();
  playing = name && { name, source: new AudioBufferSourceNode(context, { buffer: record(TUNES[name]), loop: true }) };
  playing?.source.connect(context.destination);
  playing?.source.start();
}
