/* An addon that calls V8 directly, and registers itself from a constructor, as with nan. */
#include <node.h>
#include <node_buffer.h>
#include <uv.h>

#include <cstdio>

using namespace v8;

static void pair(const FunctionCallbackInfo<Value> &info)
{
    Isolate *isolate = info.GetIsolate();
    Local<Array> array = Array::New(isolate, 2);

    array->Set(isolate->GetCurrentContext(), 0, info[0]).Check();
    info.GetReturnValue().Set(array);
}

/* It ends in a tail call. */
static void make_nothing(const FunctionCallbackInfo<Value> &info)
{
    Object::New(info.GetIsolate());
}

/* Bug: nothing holds the Buffer while the work reads it. */
static void first_byte_later(const FunctionCallbackInfo<Value> &info)
{
    static uv_work_t work;
    Isolate *isolate = info.GetIsolate();

    work.data = node::Buffer::Data(info[0]);
    node::EmitAsyncDestroy(isolate, node::EmitAsyncInit(isolate, Object::New(isolate), "work"));
    uv_queue_work(
        node::GetCurrentEventLoop(isolate), &work,
        [](uv_work_t *started) { printf("%d\n", *static_cast<unsigned char *>(started->data)); },
        [](uv_work_t *, int) {});
}

static void initialize(Local<Object> exports)
{
    NODE_SET_METHOD(exports, "pair", pair);
    NODE_SET_METHOD(exports, "makeNothing", make_nothing);
    NODE_SET_METHOD(exports, "firstByteLater", first_byte_later);
}

NODE_MODULE(direct, initialize)
