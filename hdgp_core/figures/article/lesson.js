for (const root of document.querySelectorAll(".live"))
  mountLive(root, JSON.parse(root.textContent));

// A question keeps its answer to itself until the reader has guessed.
for (const question of document.querySelectorAll(".question")) {
  const [choices, answer] = [
    question.querySelectorAll("button"),
    question.querySelector(".answer"),
  ];
  const right = question.querySelector("[data-right]");
  const verdict = element("b");
  answer.prepend(verdict, " ");
  for (const choice of choices) {
    choice.onclick = () => {
      for (const each of choices) each.ariaPressed = each === choice;
      verdict.textContent =
        choice === right ? "Yes." : `Not quite. The answer is “${right.textContent}”.`;
      question.classList.add("answered");
    };
  }
}
