// Sliders and switches. They are the browser's own inputs, so touch and keyboard need nothing more.
// Each calls `move(place)` as it goes, and `settle()` when it is let go.

const SWEEP_MILLISECONDS = 7000;

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const button = (textContent, onclick) =>
  element("button", { type: "button", textContent, onclick });

function slider({ label, options, help }, opening, move, settle) {
  const last = options.length - 1;
  const input = element("input", {
    type: "range",
    min: 0,
    max: last,
    value: opening,
    ariaLabel: label,
  });
  const [shown, play] = [element("output"), button("", () => (sweep ? stop() : start()))];
  let sweep, keyIsHeld;

  function show() {
    shown.textContent = input.ariaValueText = options[input.valueAsNumber];
    play.ariaLabel = sweep ? "Pause" : "Play";
  }

  function start() {
    const from = input.valueAsNumber === last ? 0 : input.valueAsNumber;
    const began = performance.now();
    const step = () => {
      if (!input.isConnected) return;
      const place = Math.floor(from + (last * (performance.now() - began)) / SWEEP_MILLISECONDS);
      input.value = place;
      move(input.valueAsNumber);
      sweep = requestAnimationFrame(step);
      if (place >= last) stop();
      show();
    };
    step();
  }

  function stop() {
    sweep = cancelAnimationFrame(sweep);
    show();
    settle();
  }

  input.oninput = () => {
    sweep = cancelAnimationFrame(sweep);
    move(input.valueAsNumber);
    show();
  };
  // A held key fires "change" at every step, and Safari limits how often the address may change.
  input.onchange = () => keyIsHeld || stop();
  input.onkeydown = ({ repeat }) => void (keyIsHeld = repeat);
  input.onkeyup = input.onblur = () => {
    if (keyIsHeld) stop();
    keyIsHeld = false;
  };
  play.className = "play";
  show();
  const name = element("span", { title: help }, `${label} = `, shown);
  return element("div", { className: "slider" }, name, element("div", {}, play, input));
}

function switchOf({ label, options, help }, opening, move, settle) {
  const choices = options.map((text, place) =>
    button(text, () => {
      press(place);
      move(place);
      settle();
    }),
  );
  const press = (chosen) =>
    choices.forEach((choice, place) => (choice.ariaPressed = place === chosen));
  press(opening);
  const group = element("div", { role: "group", ariaLabel: label }, ...choices);
  return element("div", { className: "switch" }, element("span", { title: help }, label), group);
}
