// Ends the script of every view.

// If a busy browser takes over two seconds to load a script, anywidget drops all that the kernel sends to its model
// from then on. Such a model is given the stock handler of messages, and asks for the state that it has missed.
async function keepHearing(proxy) {
  const model = await proxy.widget_manager?.get_model(proxy.get("own_id"));
  const catchUp = (done) => {
    const stock = Object.getPrototypeOf(model.constructor.prototype);
    model.comm.on_msg(async (message) => {
      await stock._handle_comm_msg.call(model, message);
      if (message.content.data.state?.own_id) done();
    });
    model.comm.send({ method: "request_state" }, model.callbacks());
  };
  await model?._handle_comm_msg({ content: { data: {} } }).catch(() => model.comm && new Promise(catchUp));
}

let hearing;

export default {
  initialize(context) {
    hearing = keepHearing(context.model);
    return view.initialize?.(context);
  },
  async render(context) {
    await hearing;
    return view.render(context);
  },
};
