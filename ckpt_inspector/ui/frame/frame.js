export default {
  render({ el }) {
    const wait = () => {
      const root = el.closest(".ckpt-inspector");
      if (root) root.dataset.ckptFrame = "live";
      else setTimeout(wait, 50);
    };
    wait();
  },
};
