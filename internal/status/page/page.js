const filter = document.getElementById("filter");
const updates = [...document.querySelectorAll("section")].map(section => {
  const items = [...section.querySelector(".list").children];
  const texts = items.map(item => item.textContent.toLowerCase());
  const more = section.appendChild(document.createElement("button"));
  let limit = Number(document.body.dataset.shown);
  const update = () => {
    const words = filter.value.toLowerCase().split(/\s+/).map(word => word.replace(/\.$/, ""));
    let matches = 0;
    items.forEach((item, i) => {
      const hidden = !words.every(word => texts[i].includes(word)) || ++matches > limit;
      if (item.hidden !== hidden) item.hidden = hidden;
    });
    section.querySelector("small").textContent = matches < items.length ? `${matches} of ${items.length}` : items.length;
    more.hidden = matches <= limit;
    more.textContent = `Show more (${matches - limit} left)`;
  };
  more.addEventListener("click", () => { limit *= 5; update(); });
  update();
  return update;
});
filter.addEventListener("input", () => updates.forEach(update => update()));
