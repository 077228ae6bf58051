const ROOT = new URL("../", import.meta.url).pathname;
const form = document.querySelector("form");
const enter = () => location.replace(ROOT + location.hash);

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const problem = form.querySelector(".problem");
  try {
    const reply = await fetch(`${ROOT}v1/session`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Console-Path": ROOT },
      body: JSON.stringify({ key: form.querySelector("input").value }),
    });
    if (reply.ok) enter();
    else problem.textContent = (await reply.json()).detail;
  } catch {
    problem.textContent = "Cuewatch cannot be reached.";
  }
});

// A link followed from an email arrives without the strict cookie, even in a browser that is logged in.
if ((await fetch(`${ROOT}v1/session`)).ok) enter();
